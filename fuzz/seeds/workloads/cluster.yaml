kind: List
items:
- kind: Node
  metadata: {name: n, labels: {zone: a}}
  spec: {taints: [{key: k, value: v, effect: NoSchedule}]}
  status: {allocatable: {cpu: "8", memory: 32Gi, nvidia.com/gpu: "2"}}
- {kind: PriorityClass, metadata: {name: high}, value: 10, preemptionPolicy: Never}
- kind: Namespace
  metadata: {name: ml, annotations: {yunikorn.apache.org/namespace.quota: '{"cpu": "4"}'}}
- kind: Pod
  metadata: {name: p, namespace: ml, creationTimestamp: "2024-05-06T07:08:09Z"}
  spec:
    nodeName: n
    priorityClassName: high
    overhead: {cpu: 10m}
    initContainers: [{restartPolicy: Always, resources: {limits: {memory: 1Gi}}}]
    containers: [{name: c, command: [sh, -c, "sleep 30"], resources: {requests: {cpu: 1}}}]
    tolerations: [{key: k, operator: Equal, value: v}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]
  status: {phase: Running, containerStatuses: [{name: c, allocatedResources: {cpu: 2}}]}
