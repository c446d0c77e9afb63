# shellcheck shell=bash
#
# The first part of tools/demo-stock: a job queue beside a report.  Needs cluster.sh.

# queue_beside_report LABEL WHERE [SQL]: print a row of the table, for the server in PGHOST.
# The report runs on the server whose socket is in that one's subfolder WHERE.
queue_beside_report() {
	local rates=() seconds queue=(-c 8 -f "$ROOT/bench/scripts/queue.sql")

	sql "SET client_min_messages = warning; DROP TABLE IF EXISTS jobs" -c "CREATE TABLE jobs (id bigserial PRIMARY KEY, payload text)" \
		-c "INSERT INTO jobs (payload) SELECT 'a job' FROM generate_series(1, 1000)" \
		-c "ANALYZE jobs" -c "${3:-}" >/dev/null
	rate_of "${queue[@]}" -T 3 >rates
	spawn sql "SELECT pg_sleep(600)" -h "$PGHOST/$2" >/dev/null 2>&1
	for seconds in 4 4 4; do
		rate_of "${queue[@]}" -T $seconds >>rates
	done
	[ "$(sql "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE wait_event = 'PgSleep'" -h "$PGHOST/$2")" = t ] ||
		die "the report has ended too soon"
	mapfile -t rates <rates
	printf '%-22s %10s %10s %10s %10s\n' "$1" "${rates[@]}"
}

# compare_queues SOCKET-FOLDER WHERE
compare_queues() {
	printf '\n%-22s %10s %10s %10s %10s\n' 'jobs a second' before '0 to 4 s' '4 to 8 s' '8 to 12 s'
	PGHOST=$1 queue_beside_report 'without snapcache' "$2"
	queue_beside_report 'with the table listed' "$2" "SELECT snapcache_prune_add('jobs')"
	printf '\n%s\n\n' "snapcache has removed $(sql 'SELECT removed FROM snapcache_pruning') row versions that the report could not see."
}

# demo_queue SOCKET-FOLDER: that of a server without snapcache.  PGHOST has it.
demo_queue() {
	local host

	echo "Eight clients each add a job to a queue and take the oldest, with 1,000 waiting."
	echo "Then a long report begins."
	compare_queues "$1" .

	echo "Now each server gets a standby with hot_standby_feedback, and the report runs there."
	for host in "$1" "$PGHOST"; do PGHOST=$host start_standby; done
	compare_queues "$1" standby

	for host in "$1" "$PGHOST"; do
		run as_user pg_ctl -D "$host/standby/data" -s stop
		PGHOST=$host sql 'DROP TABLE jobs'
	done
}
