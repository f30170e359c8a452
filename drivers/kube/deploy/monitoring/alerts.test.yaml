rule_files: [alerts.yaml]
tests:
  - name: a change of leader, and faults that pass, raise nothing
    interval: 1m
    input_series:
      - series: longshore_leader{job="longshore", pod="a"}
        values: 1+0x9 0+0x50
      - series: longshore_leader{job="longshore", pod="b"}
        values: 0+0x10 1+0x49
      - series: longshore_healthy{job="longshore", pod="a"}
        values: 1+0x9 0 0 1+0x48
      - series: longshore_configuration_refused{job="longshore", pod="a"}
        values: 0+0x9 1 1 0+0x48
      - series: longshore_audit_passed{job="longshore", pod="a"}
        values: 1+0x60
      - series: longshore_bind_failures_total{job="longshore", pod="a"}
        values: 0+0x9 3+0x50
      - series: longshore_watch_failures_total{job="longshore", pod="a"}
        values: 0+0x9 1+0x50
      - series: longshore_queue_starved{job="longshore", queue="root.ml"}
        values: 1+0x12 0+0x47
    promql_expr_test:
      - eval_time: 11m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 13m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 25m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples: []
  - name: only a standby and a shadow are left
    interval: 1m
    input_series:
      - series: longshore_leader{job="longshore", pod="a"}
        values: 0+0x60
      - series: longshore_leader{job="longshore-shadow"}
        values: 1+0x60
    promql_expr_test:
      - eval_time: 1m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples: []
      - eval_time: 3m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LongshoreHasNoLeader"}', value: 1}
  - name: faults that last
    interval: 1m
    input_series:
      - series: longshore_leader{job="longshore", pod="a"}
        values: 1+0x60
      - series: longshore_healthy{job="longshore", pod="a"}
        values: 0+0x60
      - series: longshore_configuration_refused{job="longshore", pod="a"}
        values: 1+0x60
      - series: longshore_bind_failures_total{job="longshore", pod="a"}
        values: 0+2x60
      - series: longshore_watch_failures_total{job="longshore", pod="a"}
        values: 0+1x60
      - series: longshore_queue_starved{job="longshore", queue="root.ml"}
        values: 1+0x60
      - series: longshore_queue_starved{job="longshore", queue="root.web"}
        values: 0+0x60
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LongshoreIsUnhealthy"}', value: 1}
          - {labels: '{alertname="LongshoreRefusedItsConfiguration"}', value: 1}
          - {labels: '{alertname="LongshoreBindsFail"}', value: 1}
          - {labels: '{alertname="LongshoreWatchesFail"}', value: 1}
          - {labels: '{alertname="LongshoreQueueIsStarved", queue="root.ml"}', value: 1}
  - name: an audit fails
    interval: 1m
    input_series:
      - series: longshore_leader{job="longshore", pod="a"}
        values: 1+0x60
      - series: longshore_audit_passed{job="longshore", pod="a"}
        values: 1 1 0 1+0x57
    promql_expr_test:
      - eval_time: 10m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LongshoreFailedItsAudit"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples: []
  - name: an audit fails between two scrapes
    interval: 1m
    input_series:
      - series: longshore_leader{job="longshore", pod="a"}
        values: 1+0x60
      - series: longshore_audit_passed{job="longshore", pod="a"}
        values: 1+0x60
      - series: longshore_rebuilds_total{job="longshore", pod="a"}
        values: 0 0 1+0x58
    promql_expr_test:
      - eval_time: 10m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="LongshoreFailedItsAudit"}', value: 1}
      - eval_time: 30m
        expr: count by (alertname, queue) (ALERTS{alertstate="firing"})
        exp_samples: []
