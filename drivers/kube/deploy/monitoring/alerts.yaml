# Prometheus rules. They expect the scrape job `longshore`, which the ServiceMonitor gives.
groups:
  - name: longshore
    rules:
      - alert: LongshoreHasNoLeader
        expr: absent(longshore_leader{job="longshore"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica schedules. Look at the pods and their Lease."
      - alert: LongshoreIsUnhealthy
        expr: max(longshore_healthy{job="longshore"} == bool 0) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A replica needs an operator. Its /healthz says why."
      - alert: LongshoreRefusedItsConfiguration
        expr: max(longshore_configuration_refused{job="longshore"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A change is not in force. The Event ConfigRejected says why."
      - alert: LongshoreFailedItsAudit
        expr: >-
          min(min_over_time(longshore_audit_passed{job="longshore"}[15m])) == 0
          or sum(increase(longshore_rebuilds_total{job="longshore"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The engine broke a promise and was rebuilt. Keep the log, and report it."
      - alert: LongshoreBindsFail
        expr: sum(rate(longshore_bind_failures_total{job="longshore"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Placements keep being given up. See the Events PodBindFailure."
      - alert: LongshoreWatchesFail
        expr: sum(rate(longshore_watch_failures_total{job="longshore"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Watches of the API server keep breaking, and nothing is bound meanwhile."
      - alert: LongshoreQueueIsStarved
        expr: max by (queue) (longshore_queue_starved{job="longshore"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} waits under its guarantee. `longshore explain` says why."
