# "make check" searches each model exhaustively with spin, as written and then
# with each guard left out.  It builds in a temporary folder.

check:
	@CC='$(CC)' ./check

.PHONY: check
