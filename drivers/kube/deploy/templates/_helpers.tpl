{{- define "longshore.suffix" }}{{ if .Values.shadow }}-shadow{{ end }}{{ end }}

{{- define "longshore.name" }}longshore{{ include "longshore.suffix" . }}{{ end }}

{{- /* Takes the root context and more labels. */}}
{{- define "longshore.metadata" }}
{{- $root := first . }}
{{- $labels := dict "app.kubernetes.io/name" (include "longshore.name" $root) }}
namespace: {{ $root.Release.Namespace }}
labels: {{ merge $labels (last .) | toJson }}
{{- end }}

{{- /* Takes the root context and the Deployment of parts/, and puts the values into that. */}}
{{- define "longshore.configure" }}
{{- $root := first . }}
{{- $values := $root.Values }}
{{- $spec := (last .).spec }}
{{- $pod := $spec.template.spec }}
{{- $container := first $pod.containers }}
{{- $name := include "longshore.name" $root }}
{{- $selector := dict "matchLabels" (dict "app.kubernetes.io/name" $name) }}
{{- $_ := set $spec "selector" $selector }}
{{- $_ := set (first $pod.topologySpreadConstraints) "labelSelector" $selector }}
{{- $_ := set $spec.template.metadata.labels "app.kubernetes.io/name" $name }}
{{- $_ := set $pod "serviceAccountName" $name }}
{{- $_ := set $pod "priorityClassName" $name }}
{{- $tag := $values.image.tag | default $root.Chart.AppVersion }}
{{- $_ := set $container "image" (printf "%s:%s" $values.image.repository $tag) }}
{{- $args := $container.args }}
{{- if $values.shadow }}
  {{- $args = append $args "--shadow" }}
  {{- $_ := set $spec "replicas" 1 }}
{{- end }}
{{- range $values.schedulerNames }}
  {{- $args = append $args (print "--scheduler-name=" .) }}
{{- end }}
{{- $_ := set $container "args" (concat $args $values.extraArgs) }}
{{- range $values.image.pullSecrets }}
  {{- $_ := set $pod "imagePullSecrets" (append ($pod.imagePullSecrets | default list) (dict "name" .)) }}
{{- end }}
{{- if not (kindIs "invalid" $values.replicas) }}{{ $_ := set $spec "replicas" $values.replicas }}{{ end }}
{{- with $values.resources }}{{ $_ := set $container "resources" . }}{{ end }}
{{- with $values.nodeSelector }}{{ $_ := set $pod "nodeSelector" . }}{{ end }}
{{- with $values.tolerations }}{{ $_ := set $pod "tolerations" . }}{{ end }}
{{- end }}
