{{- $name := include "longshore.name" . }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  {{- include "longshore.metadata" (list . .Values.serviceMonitor.labels) | trim | nindent 2 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  endpoints:
    - {port: http, path: /metrics}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  {{- include "longshore.metadata" (list . .Values.prometheusRule.labels) | trim | nindent 2 }}
spec: {{ .Files.Get "monitoring/alerts.yaml" | replace `job="longshore"` (printf "job=%q" $name) | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  {{- include "longshore.metadata" (list . .Values.grafanaDashboard.labels) | trim | nindent 2 }}
data:
  longshore.json: {{ .Files.Get "monitoring/grafana.json" | toJson }}
{{- end }}
