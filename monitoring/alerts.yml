# Prometheus rules for the metrics of prometheus-sql-exporter.yml.
# docs/operations.md says what to do about each alert.
groups:
  - name: snapcache
    rules:
      - alert: SnapcacheSuspended
        expr: sql_snapcache_state{state="suspended"} == 1
        labels:
          severity: critical
        annotations:
          summary: snapcache found a wrong snapshot and is off until a restart

      # Leave this one out while you are trying snapcache on a stock server.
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
