# shellcheck shell=bash
#
# What the scripts in this folder share: a scratch copy of the patched,
# assertion-enabled server that they may change, and ways to test on it.

# shellcheck source=tools/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

major=18 work='' logs=$ROOT/test-logs/full

# set_up FLAVOR [with-source]: make the folder $work, which holds
#
#   project/   this checkout
#   install/   the server, with snapcache
#   postgres/  the server's built source tree, if asked for
#   tmp/       a template cluster, sockets and port locks
set_up() {
	local prefix

	prefix=$("$ROOT/tools/build-server" --pg "$major" --flavor "$1")
	SNAPCACHE_PG_SOURCE=${prefix%/*}/source

	make_scratch work "$(fast_folder)"
	copy_project "$work/project"
	cp -a "$prefix" "$work/install"
	[ $# = 1 ] || cp -a "$SNAPCACHE_PG_SOURCE" "$work/postgres"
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

	prefix=$("$ROOT/tools/build-server" --pg "$major" --flavor stock-assert)
	export SNAPCACHE_STOCK_BINDIR=$prefix/bin
}

# quietly COMMAND...: show its output only if it fails.
quietly() {
	local log=$work/tmp/quietly.$BASHPID

	run "$@" >"$log" 2>&1 && return
	tail -n 30 "$log" >&2
	return 1
}

# expect WHAT GOT WANTED
expect() {
	[ "$2" = "$3" ] || die "$1: got \"$2\", not \"$3\"" "$(tail "$work"/*.log)"
	echo "ok: $1"
}

# make_in FOLDER INSTALLATION ARGUMENT...: run a PGXS makefile.
make_in() {
	as_user make -s -C "$1" PG_CONFIG="$2/bin/pg_config" "${@:3}"
}

# build_in FOLDER INSTALLATION ARGUMENT...: the same as ourselves, who have ccache.
build_in() {
	PATH=/usr/lib/ccache:$PATH make -s -j "$JOBS" -C "$1" PG_CONFIG="$2/bin/pg_config" "${@:3}"
}

# relink TREE INSTALLATION [MAKE-ARGUMENT...]: bring the server's executable up
# to date in a built source tree, and install it.
relink() {
	PATH=/usr/lib/ccache:$PATH make -s -j "$JOBS" -C "$1/src/backend" "${@:3}" &&
		cp --remove-destination "$1/src/backend/postgres" "$2/bin/"
}

# remove_results FOLDER: what a suite has left there, servers included.
remove_results() {
	stop_servers "$1"
	rm -rf "$1"/{log,results,tap,output_iso,output.log,regression.*,tmp_check,tmp_check_iso,tmp_instance}
}

# checked_run NAME MAKE-ARGUMENT...: snapcache's installcheck, under the settings
# in the environment.  A file that skips itself fails, as does a sanitizer's
# report in any log.
checked_run() {
	local folder=$work/project start=$SECONDS status=0 passed failed

	as_user mkdir "$folder/tap"
	PERL_TEST_HARNESS_DUMP_TAP=$folder/tap \
		run make_in "$folder" "$work/install" installcheck "${@:2}" >"$folder/output.log" 2>&1 ||
		status=1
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

# own_tests NAME PATTERNS [MAKE-ARGUMENT...]: those TAP files, or with no
# pattern all that apply.
own_tests() {
	checked_run "$1" REGRESS= ISOLATION= ${2:+PROVE_TESTS="$2"} \
		PROVE_FLAGS="-j$((JOBS + 1)) --timer" "${@:3}"
}

# short_run NAME PATTERNS [MAKE-ARGUMENT...]: the regression and isolation tests
# under both strategies, then own_tests under the default one.
short_run() {
	local failed=0
	local -x SNAPCACHE_STRATEGY SNAPCACHE_VERIFY_RATE=1

	quietly make_in project "$work/install" -j "$JOBS" test-module ||
		die "could not build the test module"
	for SNAPCACHE_STRATEGY in rebuild incremental; do
		checked_run "$1-$SNAPCACHE_STRATEGY" TAP_TESTS= || failed=1
	done
	own_tests "$@" && ((failed == 0))
}
