# shellcheck shell=bash
#
# What tools/test and the scripts in this folder share: a scratch copy of a
# server that they may change, and ways to test on it.

# shellcheck source=tools/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

major=18 work='' logs=$ROOT/test-logs/full

# add_server FLAVOR INSTALLATION PROJECT: make these two folders under $work, and
# set built to the server's source tree.
add_server() {
	built=$("$ROOT/tools/build-server" --pg "$major" --flavor "$1" --no-extension --print-source)
	cp -a "${built%/*}/install" "$work/$2"
	if [ "$major" -lt 17 ]; then
		mv "$work/$2/bin/initdb" "$work/$2/bin/initdb.real"
		install "$ROOT/tools/full/initdb-from-template" "$work/$2/bin/initdb"
	fi
	copy_project "$work/$3"
	quietly build_in "$work/$3" "$work/$2" COPT=-Werror install || die "snapcache does not compile cleanly"
}

# set_up FLAVOR [with-source]: make the folder $work, which holds
#
#   project/   this checkout, built
#   install/   the server, with snapcache
#   postgres/  the server's built source tree, if asked for
#   tmp/       a template cluster, sockets and port locks
set_up() {
	make_scratch work "$(fast_folder)"
	mkdir "$work/tmp"
	add_server "$1" install project
	[ $# = 1 ] || cp -a "$built" "$work/postgres"
	give_to_user "$work"
	cd "$work" || exit

	export SNAPCACHE_PG_SOURCE=$built TMPDIR=$work/tmp PG_TEST_PORT_DIR=$work/tmp/ports \
		INITDB_TEMPLATE=$work/tmp/template
	quietly as_user install/bin/initdb -A trust --no-sync --lc-messages=C "$INITDB_TEMPLATE" ||
		die "could not create a template cluster"
}

# Add stock/, for the tests that compare with an unpatched server.  They exchange
# libraries, so it has assertions and injection points only if the other has.
use_stock_server() {
	local flavor=stock

	[[ $("$work/install/bin/pg_config" --configure) != *--enable-cassert* ]] || flavor=stock-assert
	add_server $flavor stock stock-project
	export SNAPCACHE_STOCK_BINDIR=$work/stock/bin
}

build_test_module() {
	quietly build_in project "$work/install" COPT=-Werror test-module ||
		die "the test modules do not compile cleanly"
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
# With paths made relative, one scratch folder finds the objects of another.
build_in() {
	CCACHE_BASEDIR=$work PATH=/usr/lib/ccache:$PATH make -s -j "$JOBS" -C "$1" PG_CONFIG="$2/bin/pg_config" "${@:3}"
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

# seen FOLDER PATTERN: print what matches in the words of a suite or its servers.
seen() {
	{ grep -rahosE -e "$2" "$1/output.log" "$1"/{,tmp_check/,output_iso/}log || true; } |
		awk '!again[$0]++' | cut -c 1-150 | grep .
}

passed=0 failed=0 failures=()

# record NAME STATUS [PASSED FAILED]: a suite with no counts is one test.
record() {
	local ok=${3:-$(($2 == 0))} bad=${4:-0}

	(($2 == 0 || bad > 0)) || bad=1
	passed=$((passed + ok)) failed=$((failed + bad))
	((bad == 0)) || failures+=("$1")
}

logged() {
	"${@:2}" 2>&1 | tee "$1"
}

# suite NAME FOLDER COMMAND...: run COMMAND, which reports as pg_regress does or
# through prove and leaves its results in FOLDER, and count its tests.  A file
# that skips itself fails, as does a sanitizer's report in any log.
suite() {
	local name=$1 folder=$2 status=0 before=$failed ok bad

	echo "== $name"
	mkdir "$folder/tap"
	give_to_user "$folder/tap"
	PERL_TEST_HARNESS_DUMP_TAP=$folder/tap run logged "$folder/output.log" "${@:3}" || status=$?
	stop_servers "$folder"
	! seen "$folder" '.*(runtime error:|ERROR: AddressSanitizer).*' || status=1
	read -r ok bad < <("$ROOT/tools/tally" "$folder")
	record "$name" "$status" "$ok" "$bad"
	if ((failed > before)); then
		find "$folder" -name regression.diffs -exec head -n 60 {} +
		keep_logs "$folder" "$logs/$name"
	fi
	remove_results "$folder"
}

# own_suite NAME MAKE-ARGUMENT...: under the settings in the environment.
own_suite() {
	suite "$1" "$work/project" make_in "$work/project" "$work/install" -o test-module installcheck "${@:2}"
}

# sql_suites NAME
sql_suites() {
	own_suite "$1-regress" ISOLATION= TAP_TESTS=
	own_suite "$1-isolation" REGRESS= TAP_TESTS=
}

# tap_suite NAME [FILE...]: by default, all that apply but for PROVE_WITHOUT.
tap_suite() {
	own_suite "$1-tap" REGRESS= ISOLATION= ${2:+PROVE_TESTS="${*:2}"} PROVE_FLAGS="-j$((JOBS + 1)) --timer"
}

finish() {
	echo
	((failed == 0)) || printf 'FAILED: %s\n' "${failures[@]}"
	echo "$passed passed, $failed failed"
	((failed == 0))
}

# take_strategy [--pg MAJOR] STRATEGY [FILE...]: set major, strategy, the flavor
# of its server, and files: by default, the TAP files that it bears on, but for
# PROVE_WITHOUT.
# shellcheck disable=SC2034 # flavor is for the caller
take_strategy() {
	local options word

	take_major "$@"
	strategy=${arguments[0]:-} files=("${arguments[@]:1}") flavor=assert
	case $strategy in
		incremental) options=(--without only-stock) ;;
		rebuild) options=(--without one-run) ;;
		resolve) options=(--with only-stock) flavor=stock-assert ;;
		*) die "there is no strategy \"$strategy\"" "Use incremental, rebuild or resolve." ;;
	esac
	for word in ${PROVE_WITHOUT:-}; do options+=(--without "$word"); done
	[ ${#files[@]} != 0 ] || mapfile -t files < <("$ROOT/tools/select-tests" --pg "$major" "${options[@]}")
	[ ${#files[@]} != 0 ] || die "no test was selected"
	export SNAPCACHE_STRATEGY=${strategy/resolve/incremental}
}
