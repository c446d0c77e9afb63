# Goals that build their own server.  Each is one script under tools/.

PG ?= 18
named_major = $(if $(filter file,$(origin PG)),,--pg $(PG))
tools = $(root)/tools

# PostgreSQL's own makefiles take the first, and these goals would ignore both.
ifeq ($(origin prefix),command line)
$(error "prefix=" is not a setting of "make $(MAKECMDGOALS)". Write it as PREFIX=$(prefix))
endif
ifeq ($(origin like),command line)
$(error "like=" is not a setting of "make $(MAKECMDGOALS)". Write it as LIKE=$(like))
endif

# These reach tools/build-server however deeply it is called.
ifneq ($(SOURCE),)
export SNAPCACHE_SOURCE = $(SOURCE)
endif
ifneq ($(CONFIGURE_FLAGS),)
export SNAPCACHE_CONFIGURE_FLAGS = $(CONFIGURE_FLAGS)
endif

.PHONY: $(TOOL_GOALS) supported-major
.NOTPARALLEL:

help:
	@printf '%s\n' \
		'make server       build a patched server with snapcache  [PG= LIKE= PREFIX= SOURCE= CONFIGURE_FLAGS=]' \
		'make demo         run a short load with the cache off and on  [PG=]' \
		'make demo-stock   show the gain on the installed server  [PG_CONFIG=]' \
		'make test         run the tests on an assertion-enabled server  [PG= PARTS=]' \
		'make test-full    run the long steps that have not passed yet  [PG= PARTS=]' \
		'                  with PARTS=--owed, only list them' \
		'make test-mutants check that the tests notice the removal of each guard  [PG= PARTS=]' \
		"make test-observing   test on Debian's and conda-forge's unpatched servers  [PARTS=]" \
		'make test-monitoring  test monitoring/ with the real exporter' \
		'make bench        measure against a stock server  [PG= WORKLOAD= BENCH_FLAGS=]' \
		'make lint         check layout, warnings and consistency  [PARTS=]' \
		'make format       lay out the C code with pgindent' \
		'make dist         write the source archive to dist/' \
		'make test-dist    install and run that archive outside the checkout  [PG=]' \
		'make deb          package the extension for Debian' \
		"make deb-server   rebuild Debian's postgresql-15 with the patches" \
		'make clean-cache  remove the cached servers and downloads' \
		'make [install | installcheck | clean]  plain PGXS  [PG_CONFIG=]'

server demo test test-full test-mutants test-dist bench: supported-major
supported-major:
	@bash -c '. "$$0" && check_major "$$1"' $(tools)/lib.sh '$(PG)'

server:
	@$(tools)/build-server $(named_major) --flavor full --next-steps $(if $(LIKE),--like '$(LIKE)') $(if $(PREFIX),--prefix '$(PREFIX)')

demo:
	@$(tools)/demo --pg $(PG)

test:
	@$(tools)/test --pg $(PG) $(PARTS)

test-full:
	@$(tools)/full/run $(named_major) $(PARTS)

test-mutants:
	@$(tools)/full/mutate --pg $(PG) $(PARTS)

test-dist:
	@$(tools)/test --pg $(PG) dist

test-observing:
	@$(tools)/test-observing $(PARTS)

test-monitoring:
	@$(root)/monitoring/test

bench:
	@$(root)/bench/run --pg $(PG) $(if $(WORKLOAD),--workload '$(WORKLOAD)') $(BENCH_FLAGS)

lint:
	@$(tools)/lint $(PARTS)

demo-stock format dist deb deb-server clean-cache:
	@$(tools)/$@
