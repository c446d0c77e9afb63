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

  - name: an old holder fires by name, and a young one does not
    interval: 1m
    input_series:
      - series: sql_snapcache_state{state="assisting"}
        values: 1+0x30
      - series: sql_snapcache_holder{col="age", kind="session", name="report", holds="tables"}
        values: 0+100000x30
      - series: sql_snapcache_holder{col="age", kind="logical slot", name="feed", holds="catalogs"}
        values: 50000+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: []
    alert_rule_test:
      - alertname: SnapcacheOldHolder
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, col: age, kind: session, name: report, holds: tables}
            exp_annotations:
              summary: >-
                session "report" holds back the cleanup of tables;
                snapcache_holders says how to end it

  - name: a slowed table and pruning that is held fire if they last
    interval: 1m
    input_series:
      - series: sql_snapcache_state{state="assisting"}
        values: 1+0x30
      - series: sql_snapcache_slowed{col="dead_pages_per_second", relation="jobs"}
        values: 200000+0x3 2000+0x6 200000+0x19
      - series: sql_snapcache_pruning{col="held", relation="jobs"}
        values: 1+0x8 0 1+0x20
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[15m]))
        eval_time: 15m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SnapcacheSlowedTable"}', value: 1}
          - {labels: '{alertname="SnapcachePruningHeld"}', value: 1}

  - name: a trickle of fallbacks is normal
    interval: 1m
    input_series:
      - series: sql_snapcache_state{state="active"}
        values: 1+0x30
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
      - series: sql_snapcache_state{state="active"}
        values: 1+0x30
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
      - series: sql_snapcache_state{state="active"}
        values: 1+0x30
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
      - series: sql_snapcache_state{state="active"}
        values: 1+0x30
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

  - name: a restart passes, but queries that go on failing fire once
    interval: 1m
    input_series:
      - series: sql_snapcache_state{state="assisting"}
        values: 1+0x30
      - series: sql_exporter_last_scrape_failed{query="snapcache_state"}
        values: 0 0 1 1 0+0x5 1+0x20
      - series: sql_snapcache_clock{col="seconds"}
        values: 0 60 60 60 240+60x5 540+0x20
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[11m]))
        eval_time: 11m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="SnapcacheNotAnswering"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SnapcacheNotAnswering"}', value: 1}

  - name: one exporter of two stops, and other targets do not count
    interval: 1m
    input_series:
      - series: up{job="sql", instance="a"}
        values: 1+0x30
      - series: sql_snapcache_state{job="sql", instance="a", state="active"}
        values: 1+0x30
      - series: up{job="sql", instance="b"}
        values: 1+0x9 0+0x20
      - series: sql_snapcache_state{job="sql", instance="b", state="active"}
        values: 1+0x9 stale
      - series: up{job="node", instance="c"}
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="SnapcacheMetricsMissing", instance="b"}', value: 1}

  - name: no metrics at all fires
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="SnapcacheMetricsMissing"}', value: 1}
