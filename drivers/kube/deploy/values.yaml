image:
  # Name your own build of the Dockerfile here.
  repository: longshore
  # By default the chart's appVersion.
  tag: ""
  pullSecrets: []

# It takes the pods that name one of these. By default `longshore`, and for a shadow every pod.
schedulerNames: []

# Decide and report, with no right to write. It can run beside another release.
shadow: false

# The keys of the ConfigMap longshore-defaults, such as the queues. `longshore check` reads this file.
longshoreDefaults: {}

# More flags for `longshore serve`.
extraArgs: []

# These replace the Deployment's own, if they are set.
replicas: null
resources: {}
nodeSelector: {}
tolerations: []

# The first two need the Prometheus Operator, and the third Grafana's sidecar.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
grafanaDashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
