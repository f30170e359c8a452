# Its gang does not time out, reserves nothing that batch could use, and evicts nothing.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: batch}
            - {name: ml, queues: [{name: a, resources: {guaranteed: {nvidia.com/gpu: 8}}}]}
steps:
  - {at: 0s, addNode: {name: n, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: old, queue: root.ml.a}}
  - {at: 0s, addAsk: {app: old, name: t, count: 2, request: {nvidia.com/gpu: 1}}}
  - {at: 2s, addApp: {id: g, queue: root.ml.a, gang: {style: hard, timeout: 5m, groups: [{name: w, minMember: 6, minResource: {nvidia.com/gpu: 1}}]}}}
  - {at: 1s, addApp: {id: b, queue: root.batch}}
  - {at: 1s, addAsk: {app: b, name: t, count: 2, request: {nvidia.com/gpu: 1}}}
  - {at: 2s, addAsk: {app: g, name: t, count: 6, request: {nvidia.com/gpu: 1}, taskGroup: w}}
  - {at: 10s, reload: {partitions: [{name: default, queues: [{name: root, submitacl: "*", queues: [{name: batch}, {name: ml, properties: {queue.paused: "true"}, queues: [{name: a, resources: {guaranteed: {nvidia.com/gpu: 8}}}]}]}]}]}}
  - {at: 1m, addAsk: {app: b, name: more, count: 3, request: {nvidia.com/gpu: 1}}}
  - {at: 1m, addAsk: {app: old, name: more, count: 1, request: {nvidia.com/gpu: 1}}}
  - {at: 1h, expect: {preempted: 0, apps: {old: {running: 2}, b: {running: 5}, g: {state: Accepted}}}}
  - {at: 1h1s, removeAsk: {app: old, name: more-0}}
  - {at: 2h, reload: {partitions: [{name: default, queues: [{name: root, submitacl: "*", queues: [{name: batch}, {name: ml, properties: {queue.paused: "false"}, queues: [{name: a, resources: {guaranteed: {nvidia.com/gpu: 8}}}]}]}]}]}}
  - {at: 2h1m, expect: {preempted: 5, apps: {g: {running: 6}}}}
