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

# start_standby: of the server in PGHOST, with feedback.  Its socket is in that one's standby/.
start_standby() {
	local folder=$PGHOST/standby

	as_user mkdir "$folder"
	run as_user pg_basebackup -D "$folder/data" -R -c fast --no-sync || die "could not copy the scratch cluster"
	printf '%s\n' "unix_socket_directories = '$folder'" "hot_standby_feedback = on" \
		"wal_receiver_status_interval = 1" >>"$folder/data/postgresql.conf"
	run as_user pg_ctl -D "$folder/data" -l "$folder/server.log" -s start ||
		{ cat "$folder/server.log" >&2 && die "could not start the scratch standby"; }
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

# open_writers COUNT SAVEPOINTS [HINT]: transactions that insert into the table
# held(int) after each savepoint, and stay open until we exit.
open_writers() {
	local holder

	{
		echo 'BEGIN;'
		seq -f $'SAVEPOINT s;\nINSERT INTO held VALUES (%g);' "$2"
		echo "SET application_name = 'open writer';"
		echo '\sleep 1800 s'
	} >hold.sql
	spawn pgbench -n -c "$1" -t 1 -f hold.sql >hold.log 2>&1
	holder=$!
	until [ "$(sql "SELECT count(*) FROM pg_stat_activity
					WHERE application_name = 'open writer'")" = "$1" ]; do
		kill -0 "$holder" 2>/dev/null ||
			die "could not open $1 transactions: $(tail -n 3 hold.log)" "${@:3}"
		sleep 0.3
	done
}

# rate_of PGBENCH-OPTION...: print transactions a second.
rate_of() {
	run pgbench -n -M prepared -j 2 "$@" >load.log 2>&1 || die "pgbench failed: $(tail -n 3 load.log)"
	sed -n 's/^tps = \([0-9]*\).*/\1/p' load.log
}

# compare_rates TITLE CONNECTION...: print a table of the rates of the pgbench options
# in the array load.  Each pair of arguments is a column, and is compared with the first.
compare_rates() {
	local columns=("$@") rounds=3 round i

	printf '%s\n\n%-8s' "There are 16 of them, and they run for 2 s at a time." round
	for ((i = 0; i < $#; i += 2)); do printf '%22s' "${columns[i]}"; done
	for round in $(seq $rounds); do
		printf '\n%-8s' "$round"
		for ((i = 0; i < $#; i += 2)); do
			rate_of -c 16 -T 2 "${load[@]:?}" "${columns[i + 1]}" >>"rates.$i"
			printf '%18d tps' "$(tail -n 1 "rates.$i")"
		done
	done
	for ((i = 0; i < $#; i += 2)); do sort -n "rates.$i" | sed -n "$(((rounds + 1) / 2))p"; done |
		awk 'NR == 1 { first = $1; printf "\n%-8s", "median" }
			{ printf "%22s", sprintf("(%.2fx) %d tps", $1 / first, $1) } END { print "\n" }'
	echo "Runs this short are noisy; \"make bench\" measures with more care."
}
