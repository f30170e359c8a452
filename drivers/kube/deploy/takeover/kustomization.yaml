# Takes YuniKorn's place. Stop YuniKorn's scheduler first, and apply this with
# --server-side --force-conflicts, which replaces the Service's selector instead of adding to it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: yunikorn
resources:
  - ../parts/writer
  - yunikorn-service.yaml
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --scheduler-name=yunikorn}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --scheduler-name=longshore}
