# Nothing else happens at ten minutes.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: batch, properties: {preemption.minruntime: 10m}}
            - {name: web, resources: {guaranteed: {nvidia.com/gpu: 2}}}
steps:
  - {at: 0s, addNode: {name: n, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: b, queue: root.batch}}
  - {at: 0s, addAsk: {app: b, name: t, count: 8, request: {nvidia.com/gpu: 1}}}
  - {at: 1m, addApp: {id: w, queue: root.web}}
  - {at: 1m, addAsk: {app: w, name: t, count: 2, request: {nvidia.com/gpu: 1}}}
  - {at: 599s, expect: {preempted: 0}}
  - {at: 10m, expect: {preempted: 2, apps: {w: {running: 2}}}}
