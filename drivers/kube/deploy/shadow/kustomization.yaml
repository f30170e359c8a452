# Follows YuniKorn's pods and reports where it would decide otherwise. It may write nothing.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: yunikorn
nameSuffix: -shadow
resources:
  - ../parts/reader
labels:
  - pairs: {app.kubernetes.io/name: longshore-shadow}
    includeSelectors: true
replicas:
  - {name: longshore, count: 1}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --shadow}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --scheduler-name=yunikorn}
