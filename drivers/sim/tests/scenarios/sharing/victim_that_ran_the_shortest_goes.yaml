# It was submitted first, and started last.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: batch}
            - {name: web, resources: {guaranteed: {nvidia.com/gpu: 2}}}
steps:
  - {at: 0s, addNode: {name: n, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: b, queue: root.batch}}
  - {at: 0s, addAsk: {app: b, name: brief, count: 1, request: {nvidia.com/gpu: 2}, runFor: 5m}}
  - {at: 0s, addAsk: {app: b, name: late, count: 1, nodeSelector: {rack: new}, request: {nvidia.com/gpu: 2}}}
  - {at: 1s, addAsk: {app: b, name: early, count: 3, request: {nvidia.com/gpu: 2}}}
  - {at: 6m, updateNode: {name: n, labels: {rack: new}}}
  - {at: 7m, addApp: {id: w, queue: root.web}}
  - {at: 7m, addAsk: {app: w, name: t, count: 2, request: {nvidia.com/gpu: 1}}}
  - {at: 8m, expect: {preempted: 1, asks: {b/late-0: gone}}}
