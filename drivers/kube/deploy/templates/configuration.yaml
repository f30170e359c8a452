{{- with .Values.longshoreDefaults }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: longshore-defaults
  {{- include "longshore.metadata" (list $ dict) | trim | nindent 2 }}
data: {{ toYaml . | nindent 2 }}
{{- end }}
