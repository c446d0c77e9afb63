# shellcheck shell=bash
#
# What the scripts in this folder share: a scratch copy of the patched,
# assertion-enabled server that they may change, and ways to test on it.

# shellcheck source=tools/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

major=18 work='' logs=$ROOT/test-logs/full

# set_up with-source|without-source: make the folder $work, which holds
#
#   project/   this checkout
#   install/   the server, with snapcache
#   postgres/  the server's built source tree, if asked for
#   tmp/       a template cluster, sockets and port locks
set_up() {
	local prefix

	prefix=$("$ROOT/tools/build-server" --pg "$major" --flavor assert)
	SNAPCACHE_PG_SOURCE=$("$ROOT/tools/build-server" --pg "$major" --flavor assert --print-source)

	make_scratch work "$(fast_folder)"
	copy_project "$work/project"
	cp -a "$prefix" "$work/install"
	[ "$1" != with-source ] || cp -a "$SNAPCACHE_PG_SOURCE" "$work/postgres"
	if [ "$major" -lt 17 ]; then
		mv "$work/install/bin/initdb" "$work/install/bin/initdb.real"
		install "$ROOT/tools/full/initdb-from-template" "$work/install/bin/initdb"
	fi
	mkdir "$work/tmp"
	give_to_user "$work"
	cd "$work" || exit

	export SNAPCACHE_PG_SOURCE TMPDIR=$work/tmp PG_TEST_PORT_DIR=$work/tmp/ports \
		INITDB_TEMPLATE=$work/tmp/template
	quietly as_user install/bin/initdb -A trust --no-sync --lc-messages=C "$INITDB_TEMPLATE" ||
		die "could not create a template cluster"
}

# For the tests that compare with an unpatched server
use_stock_server() {
	local prefix

	prefix=$("$ROOT/tools/build-server" --pg "$major" --flavor "${SNAPCACHE_STOCK_FLAVOR:-stock}")
	export SNAPCACHE_STOCK_BINDIR=$prefix/bin
}

# quietly COMMAND...: show its output only if it fails.
quietly() {
	local log=$work/tmp/quietly.$BASHPID

	run "$@" >"$log" 2>&1 && return
	tail -n 30 "$log" >&2
	return 1
}

# make_in FOLDER INSTALLATION ARGUMENT...: run a PGXS makefile.
make_in() {
	as_user make -s -C "$1" PG_CONFIG="$2/bin/pg_config" "${@:3}"
}

# relink TREE INSTALLATION [MAKE-ARGUMENT...]: bring the server's executable up
# to date in a built source tree, and install it.
relink() {
	as_user make -s -j "$JOBS" -C "$1/src/backend" "${@:3}" &&
		as_user cp --remove-destination "$1/src/backend/postgres" "$2/bin/"
}

# remove_results FOLDER: what a suite has left there, servers included.
remove_results() {
	stop_servers "$1"
	rm -rf "$1"/{log,results,tap,output_iso,output.log,regression.*,tmp_check,tmp_check_iso,tmp_instance}
}

# own_tests NAME PATTERNS [MAKE-ARGUMENT...]: run those of snapcache's TAP files,
# or with no pattern all that apply, under the settings in the environment.  A
# file that skips itself fails, as does a sanitizer's report in any log.
own_tests() {
	local folder=$work/project start=$SECONDS status=0 passed failed

	as_user mkdir "$folder/tap"
	PERL_TEST_HARNESS_DUMP_TAP=$folder/tap \
		run make_in "$folder" "$work/install" installcheck REGRESS= ISOLATION= \
		${2:+PROVE_TESTS="$2"} PROVE_FLAGS="-j$((JOBS + 1)) --timer" "${@:3}" \
		>"$folder/output.log" 2>&1 || status=1
	stop_servers "$folder"
	read -r passed failed < <("$ROOT/tools/tally" "$folder")
	((failed == 0)) || status=1
	! grep -rE 'runtime error:|ERROR: AddressSanitizer' "$folder/output.log" "$folder"/{,tmp_check/}log \
		2>/dev/null | head -n 20 | grep . || status=1

	if ((status == 0)); then
		echo "ok: $1, $passed tests, $((SECONDS - start)) s"
	else
		tail -n 40 "$folder/output.log"
		echo "FAILED: $1, $passed tests passed and $failed failed"
		keep_logs "$folder" "$logs/$1"
	fi
	remove_results "$folder"
	return "$status"
}
