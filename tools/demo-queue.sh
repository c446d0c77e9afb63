# shellcheck shell=bash
#
# The first part of tools/demo-stock: a job queue beside a dump.  Needs cluster.sh.

# queue_beside_dump LABEL [SQL]: print a row of the table, for the server in PGHOST.
queue_beside_dump() {
	local rates=() seconds queue=(-c 8 -f "$ROOT/bench/scripts/queue.sql")

	sql "CREATE TABLE jobs (id bigserial PRIMARY KEY, payload text)" \
		-c "INSERT INTO jobs (payload) SELECT 'a job' FROM generate_series(1, 1000)" \
		-c "ANALYZE jobs" -c "${2:-}" >/dev/null
	rate_of "${queue[@]}" -T 3 >rates
	spawn sql "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" -c "SELECT pg_sleep(600)" >/dev/null 2>&1
	for seconds in 5 5 5; do
		rate_of "${queue[@]}" -T $seconds >>rates
	done
	sql "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" >/dev/null
	mapfile -t rates <rates
	printf '%-22s %10s %10s %10s %10s\n' "$1" "${rates[@]}"
}

# demo_queue SOCKET-FOLDER: that of a server without snapcache.  PGHOST has it.
demo_queue() {
	echo "Eight clients each add a job to a queue and take the oldest, with 1,000 waiting."
	echo "Then a transaction like pg_dump's begins, and stays open.  In jobs a second:"
	printf '\n%-22s %10s %10s %10s %10s\n' '' before '0 to 5 s' '5 to 10 s' '10 to 15 s'
	PGHOST=$1 queue_beside_dump 'without snapcache'
	queue_beside_dump 'with the table listed' "SELECT snapcache_prune_add('jobs')"
	printf '\n%s\n\n' "snapcache has removed $(sql 'SELECT removed FROM snapcache_pruning') row versions that the dump could not see."
	PGHOST=$1 sql 'DROP TABLE jobs'
	sql 'DROP TABLE jobs'
}
