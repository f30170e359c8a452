# Schedules one namespace onto a few nodes, beside YuniKorn and from its ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: yunikorn
resources:
  - ../parts/writer
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --only-namespace=canary}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --node-selector=longshore.io/canary=true}
