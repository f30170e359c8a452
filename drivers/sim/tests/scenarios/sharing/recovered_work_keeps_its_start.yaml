# It has had seven of its ten minutes before the restart.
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
  - {at: 1h, addApp: {id: b, queue: root.batch, recovered: true}}
  - {at: 1h, addAsk: {app: b, name: t, count: 8, request: {nvidia.com/gpu: 1}, boundTo: n, started: 53m}}
  - {at: 1h, addApp: {id: w, queue: root.web}}
  - {at: 1h, addAsk: {app: w, name: t, count: 2, request: {nvidia.com/gpu: 1}}}
  - {at: 1h2m59s, expect: {preempted: 0}}
  - {at: 1h3m, expect: {preempted: 2}}
