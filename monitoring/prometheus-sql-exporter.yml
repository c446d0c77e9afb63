# For prometheus-sql-exporter; see docs/operations.md.
#
# The counters cover the whole server, so connect to one database only: one in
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
