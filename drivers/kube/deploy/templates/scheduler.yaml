{{- /* The objects of parts/, with the names, namespace and labels that Kustomize would give them. */}}
{{- $name := include "longshore.name" . }}
{{- $suffix := include "longshore.suffix" . }}
{{- $account := dict "name" $name "namespace" .Release.Namespace }}
{{- $namespaced := list "Deployment" "PodDisruptionBudget" "Role" "RoleBinding" "Service" "ServiceAccount" }}
{{- range $path, $_ := .Files.Glob (ternary "parts/reader/*" "parts/*/*" .Values.shadow) }}
{{- range splitList "\n---\n" ($.Files.Get $path) }}
  {{- $object := fromYaml . }}
  {{- $metadata := $object.metadata }}
  {{- $_ := set $metadata "name" (print $metadata.name $suffix) }}
  {{- $_ := set $metadata "labels" (merge (dict "app.kubernetes.io/name" $name) ($metadata.labels | default dict)) }}
  {{- if has $object.kind $namespaced }}{{ $_ := set $metadata "namespace" $.Release.Namespace }}{{ end }}
  {{- with $object.roleRef }}{{ $_ := set . "name" (print .name $suffix) }}{{ end }}
  {{- range $object.subjects }}
    {{- if eq .kind "ServiceAccount" }}{{ $_ := mergeOverwrite . $account }}{{ end }}
  {{- end }}
  {{- if eq $object.kind "Deployment" }}
    {{- include "longshore.configure" (list $ $object) }}
  {{- else if eq $object.kind "Service" }}
    {{- $_ := set $object.spec "selector" (dict "app.kubernetes.io/name" $name) }}
  {{- else if eq $object.kind "FlowSchema" }}
    {{- $_ := set (first $object.spec.rules) "subjects" (list (dict "kind" "ServiceAccount" "serviceAccount" $account)) }}
  {{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
