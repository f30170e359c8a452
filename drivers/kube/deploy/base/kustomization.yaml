# Longshore in a namespace of its own. It schedules the pods that say `schedulerName: longshore`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: longshore
resources:
  - namespace.yaml
  - ../parts/writer
