# shellcheck shell=bash
#
# PostgreSQL's own style tools, taken from the newest supported source.
# Needs lib.sh.

STYLE=$CACHE/pgindent

# files_named PATTERN: the project's files that match the extended regexp.
files_named() {
	project_files | tr '\0' '\n' | grep -E "$1"
}

# Puts pgindent, pg_bsd_indent and core's lists in STYLE.
need_core_style() {
	local major tarball config new

	[ ! -d "$STYLE" ] || return 0
	major=$(supported_majors | tail -n 1)
	tarball=$("$ROOT/tools/fetch-source" "$major") || exit
	config=$("$ROOT/tools/build-server" --pg "$major" --flavor assert --no-extension)/bin/pg_config || exit
	make_scratch new "$CACHE"
	mkdir "$new/tools"
	if ! tar -C "$new/tools" -xf "$tarball" --no-same-owner --strip-components=3 --wildcards \
		'*/src/tools/pgindent' '*/src/tools/pg_bsd_indent' '*/src/tools/perlcheck' ||
		! "${CC:-cc}" -O1 -D_GNU_SOURCE -I"$("$config" --includedir-server)" \
			-o "$new/tools/indent" "$new"/tools/pg_bsd_indent/*.c -L"$("$config" --libdir)" -lpgport -lm; then
		die "could not build pg_bsd_indent"
	fi
	mv -T "$new/tools" "$STYLE" || [ -d "$STYLE" ]
}

# pgindent [OPTION...]: run it on all our C files.  It has to be told every
# type name: core's, those that our files define, and tools/typedefs.list.
pgindent() {
	local files ours

	need_core_style
	mapfile -t files < <(files_named '\.[ch]$')
	ours=$(cd "$ROOT" && perl -ne 'print "$1\n"
		if /^\}\s*(\w+);/ || /^typedef\b.*?\(\s*\*\s*(\w+)\s*\)/ || /^typedef\b.*?(\w+);/' \
		"${files[@]}" && grep -v '^#' tools/typedefs.list)
	env -C "$ROOT" perl "$STYLE/pgindent/pgindent" --indent="$STYLE/indent" \
		--typedefs="$STYLE/pgindent/typedefs.list" --list-of-typedefs="$ours" "$@" "${files[@]}"
}
