# For prometheus-sql-exporter; see docs/monitoring.md.
#
# The first job covers the whole server, so connect it to one database only: one in
# which the extension has been created.
jobs:
  - name: snapcache
    interval: 15s
    connections:
      - postgres://snapcache_monitor@127.0.0.1:5432/postgres?sslmode=disable
    queries:
      # sql_snapcache_state{state="active"} and so on
      - name: snapcache_state
        help: 1 for the state that snapcache is in, 0 for the others
        labels: [state]
        values: [current]
        query: |
          SELECT name AS state, (name = s.state)::int::float8 AS current
          FROM snapcache_stats s,
               unnest('{active,assisting,disabled,observing,suspended}'::text[]) name

      # sql_snapcache_clock{col="seconds"} stands still if the others are stale.
      - name: snapcache_clock
        help: Time at which snapcache_stats was last read, by the server's clock
        values: [seconds]
        query: SELECT date_part('epoch', now()) AS seconds FROM snapcache_stats

      # sql_snapcache_count{col="misses"} and so on
      - name: snapcache_count
        help: Counters of snapcache_stats, since the last reset or restart
        labels: [strategy]
        values:
          - hits
          - local_hits
          - shared_hits
          - misses
          - waits
          - invalidations
          - verified
          - mismatches
          - fallbacks_locked
          - fallbacks_promotion
          - fallbacks_unlisted
          - fallbacks_subtrans
          - subtrans_map_hits
          # The exporter gives 0 for these until the extension is updated to 1.1.
          - resolved
          - unresolved
          - unresolved_too_many
          - unresolved_catching_up
          - unresolved_too_old
          - unresolved_failed
        query: SELECT * FROM snapcache_stats

      # sql_snapcache_overflow{col="transactions"} and so on.  Until the
      # extension is updated to 1.1 this query fails, and the others go on.
      - name: snapcache_overflow
        help: Open transactions that have overflowed, and their subtransactions
        values: [transactions, subxids]
        query: |
          SELECT count(*) AS transactions, coalesce(sum(subxid_count), 0) AS subxids
          FROM snapcache_activity WHERE overflowed

      # sql_snapcache_holder{col="age",kind="session",name="report",holds="tables"}:
      # the oldest holder of tables, and the oldest of catalogs alone.  This query
      # and those below need version 1.2 of the extension.
      - name: snapcache_holder
        help: Age of what holds back cleanup most, in transaction IDs and in seconds
        labels: [kind, name, holds]
        values: [age, seconds]
        allow_zero_rows: true
        query: |
          SELECT DISTINCT ON (holds) holds, kind, coalesce(name, '') AS name, age,
                 greatest(date_part('epoch', now() - since), 0) AS seconds
          FROM snapcache_holders ORDER BY holds, age DESC

  # These are about the tables of one database.  List each database that has the
  # extension, and tables that matter.
  - name: snapcache_tables
    interval: 15s
    connections:
      - postgres://snapcache_monitor@127.0.0.1:5432/postgres?sslmode=disable
    queries:
      # sql_snapcache_slowed{col="dead_pages_per_second",relation="jobs"}
      - name: snapcache_slowed
        help: Pages of dead row versions that statements are stepping over
        labels: [relation]
        values: [dead_pages_per_second]
        allow_zero_rows: true
        query: SELECT relation::text, dead_pages_per_second FROM snapcache_slowed_tables

      # sql_snapcache_pruning{col="removed",relation="jobs"} and {col="held"}
      - name: snapcache_pruning
        help: Row versions pruned from a table, and 1 if something keeps more from going
        labels: [relation]
        values: [removed, held]
        allow_zero_rows: true
        query: |
          SELECT relation::text, removed, (reason IS NOT NULL)::int AS held
          FROM snapcache_pruning WHERE NOT pg_is_in_recovery()
