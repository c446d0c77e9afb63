# For "promtool test rules".  A series has one value a minute.
rule_files: [alerts.yml]

tests:
  - name: suspension fires at once
    interval: 1m
    input_series:
      - series: sql_snapcache_state{state="suspended"}
        values: 0 0 1 1
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="SnapcacheSuspended"}', value: 1}

  - name: observing fires if it lasts
    interval: 1m
    input_series:
      - series: sql_snapcache_state{state="observing"}
        values: 1+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SnapcacheOnlyObserving"}', value: 1}

  - name: an overflow fires if it lasts, on a stock server too
    interval: 1m
    input_series:
      - series: sql_snapcache_state{state="assisting"}
        values: 1+0x30
      - series: sql_snapcache_overflow{col="transactions"}
        values: 1+0x3 0+0x3 1+0x22
      - series: sql_snapcache_overflow{col="subxids"}
        values: 200+0x3 0+0x3 200+0x22
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SnapcacheLastingOverflow"}', value: 1}

  - name: a trickle of fallbacks is normal
    interval: 1m
    input_series:
      - series: sql_snapcache_count{col="fallbacks_locked", strategy="incremental"}
        values: 0+60000x30
      - series: sql_snapcache_count{col="fallbacks_subtrans", strategy="incremental"}
        values: 0+60x30
      - series: sql_snapcache_count{col="hits", strategy="incremental"}
        values: 0+6000000x30
      - series: sql_snapcache_count{col="misses", strategy="incremental"}
        values: 0+60x30
      - series: sql_snapcache_count{col="subtrans_map_hits", strategy="incremental"}
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: misses are normal under rebuild
    interval: 1m
    input_series:
      - series: sql_snapcache_count{col="hits", strategy="rebuild"}
        values: 0+60000x30
      - series: sql_snapcache_count{col="misses", strategy="rebuild"}
        values: 0+60000x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: a burst of misses passes
    interval: 1m
    input_series:
      - series: sql_snapcache_count{col="hits", strategy="incremental"}
        values: 0+60000x30
      - series: sql_snapcache_count{col="misses", strategy="incremental"}
        values: 0+60000x3 180000+0x26
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []

  - name: lasting fallbacks fire
    interval: 1m
    input_series:
      - series: sql_snapcache_count{col="fallbacks_locked", strategy="incremental"}
        values: 0+30000x30
      - series: sql_snapcache_count{col="fallbacks_subtrans", strategy="incremental"}
        values: 0+60000x30
      - series: sql_snapcache_count{col="hits", strategy="incremental"}
        values: 0+60000x30
      - series: sql_snapcache_count{col="misses", strategy="incremental"}
        values: 0+6000x30
      - series: sql_snapcache_count{col="subtrans_map_hits", strategy="incremental"}
        values: 0+60000x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SnapcacheScanning"}', value: 1}
          - {labels: '{alertname="SnapcacheLocking"}', value: 1}
          - {labels: '{alertname="SnapcacheSubtransFallback"}', value: 1}
