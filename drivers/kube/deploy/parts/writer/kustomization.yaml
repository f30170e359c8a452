# What a scheduler that acts needs besides.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../reader
  - rbac.yaml
  - disruption-budget.yaml
  - flow-schema.yaml
  - user-info-policy.yaml
labels:
  - pairs: {app.kubernetes.io/name: longshore}
