queues: {partitions: [{name: default, queues: [{name: root, submitacl: "*", queues: [{name: q}]}]}]}
steps:
- {at: 0, addNode: {name: n, count: 2, capacity: &size {cpu: 4, memory: 8Gi}, labels: {z: a}, taints: ["k=v:NoSchedule"]}}
- at: 1s
  addApp:
    id: a
    queue: root.q
    user: ann
    groups: [ml]
    gang: {style: hard, timeout: 1m, rigid: true, groups: [{name: w, minMember: 2, minResource: *size}]}
- {at: 1s, addAsk: {app: a, name: w, count: 2, request: {cpu: 1.5}, taskGroup: w, runFor: 5m, tolerations: [{key: k, operator: Exists}]}}
- {at: 2s, addAsk: {app: a, name: x, request: {nvidia.com/gpu: 0.5}, boundTo: n-0, priority: -1, estimate: 1h}}
- {at: 3s, resizeAsk: {app: a, name: x, request: {cpu: 1}}}
- {at: 3s, expect: {apps: {a: {state: Running, running: 1}}, queues: {root.q: {cpu: 1}}, asks: {a/x: n-0}, preempted: 0}}
