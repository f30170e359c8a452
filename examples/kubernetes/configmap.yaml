# Its keys override those of the chart's values, one by one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: longshore-configs
  namespace: longshore
data:
  longshore.pausePreemption: "true"
