# Prometheus rules for the metrics of prometheus-sql-exporter.yml.
# docs/monitoring.md says what to do about each alert.
groups:
  - name: snapcache
    rules:
      - alert: SnapcacheSuspended
        expr: sql_snapcache_state{state="suspended"} == 1
        labels:
          severity: critical
        annotations:
          summary: >-
            snapcache found a wrong snapshot or lost track of a transaction ID,
            and is off until a restart; the server log says which

      # When a query fails or hangs, the exporter goes on serving its last result.
      - alert: SnapcacheNotAnswering
        expr: |
          max without (col, query) (
            sql_exporter_last_scrape_failed{query="snapcache_state"} == 1
              or changes(sql_snapcache_clock{col="seconds"}[5m]) == bool 0
          ) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            snapcache_stats cannot be read, so the other metrics are stale; the
            server may be down, or running without snapcache preloaded

      # From a target that used to have them, or else from all
      - alert: SnapcacheMetricsMissing
        expr: |
          (up and on (job, instance) last_over_time(sql_snapcache_state[1d])
            unless on (job, instance) sql_snapcache_state)
            or on () absent(sql_snapcache_state)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: the exporter is down, or has never been able to read snapcache_stats

      # Leave this one out for an unpatched server.
      - alert: SnapcacheOnlyObserving
        expr: sql_snapcache_state{state="observing"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: the server has no snapshot hooks that snapcache can use

      # One long transaction, or shorter ones with no pause between them
      - alert: SnapcacheLastingOverflow
        expr: sql_snapcache_overflow{col="transactions"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: a transaction has over 64 subtransactions; snapcache_activity says which

      # Choose the age to suit the server's rate of transactions.
      - alert: SnapcacheOldHolder
        expr: sql_snapcache_holder{col="age"} > 1000000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.kind }} {{ printf "%q" $labels.name }} holds back the cleanup
            of {{ $labels.holds }}; snapcache_holders says how to end it

      - alert: SnapcacheSlowedTable
        expr: sql_snapcache_slowed{col="dead_pages_per_second"} > 50000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: dead row versions are slowing a table; snapcache_advice() says what to do

      - alert: SnapcachePruningHeld
        expr: sql_snapcache_pruning{col="held"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: something keeps a table from being pruned; snapcache_pruning says what

      # Under the rebuild strategy, misses are normal.
      - alert: SnapcacheScanning
        expr: |
          rate(sql_snapcache_count{col="misses", strategy="incremental"}[5m])
            > ignoring (col) 0.01 * rate(sql_snapcache_count{col="hits"}[5m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: snapshots keep coming from scans and not from the cache

      # A trickle is normal.
      - alert: SnapcacheLocking
        expr: |
          rate(sql_snapcache_count{col="fallbacks_locked", strategy="incremental"}[5m]) > 100
            > ignoring (col) 0.25 * rate(sql_snapcache_count{col="hits"}[5m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: over a quarter of hits have to take ProcArrayLock

      - alert: SnapcacheSubtransFallback
        expr: |
          rate(sql_snapcache_count{col="fallbacks_subtrans"}[5m]) > 100
            > ignoring (col) 0.1 * rate(sql_snapcache_count{col="subtrans_map_hits"}[5m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: an open transaction has outlived the map of subtransactions
