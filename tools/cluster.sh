# shellcheck shell=bash
#
# One scratch cluster with snapcache preloaded.  It listens only on a socket
# in its own private folder, and is removed on exit.  Needs lib.sh.

cluster=

# start_cluster BINDIR [SETTING...]: also points PATH and libpq at it.
start_cluster() {
	PATH=$1:$PATH
	shift
	make_scratch cluster
	chmod 700 "$cluster"
	give_to_user "$cluster"
	cd "$cluster" || exit
	export PGHOST=$cluster PGPORT=5432 PGUSER=postgres PGDATABASE=postgres

	run as_user initdb -D data -U postgres -A trust --no-sync --no-locale >initdb.log 2>&1 ||
		{ cat initdb.log >&2 && die "could not create a scratch cluster in $cluster"; }
	printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$cluster'" \
		"shared_preload_libraries = 'snapcache'" "$@" >>data/postgresql.conf
	run as_user pg_ctl -D data -l server.log -s start ||
		{ cat server.log >&2 && die "could not start the scratch cluster"; }
}

# sql COMMAND [PSQL-OPTION...]
sql() {
	psql -XqAt -v ON_ERROR_STOP=1 -c "$@"
}

# expect_active BINDIR: snapcache must serve snapshots on that server.
expect_active() {
	local got

	start_cluster "$1"
	sql "CREATE EXTENSION snapcache"
	got=$(sql "SELECT state, hits > 0, mismatches FROM snapcache_stats")
	[ "$got" = "active|t|0" ] ||
		die "snapcache is not serving snapshots: state, hits > 0, mismatches are $got"
	say "snapcache is active on PostgreSQL $(sql 'SHOW server_version')"
}
