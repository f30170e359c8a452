apiVersion: v1
kind: ConfigMap
metadata: {name: yunikorn-defaults}
data: {service.policyGroup: night, log.level: INFO}
---
kind: ConfigMap
metadata: {name: yunikorn-configs}
data:
  night.yaml: |
    partitions:
    - {name: default, queues: [{name: root, queues: [{name: a}]}]}
    - {name: gpu, queues: [{name: b}]}
