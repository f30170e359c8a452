# It was first to ask, and keeps only its guarantee. Nothing is evicted for the other.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {fairshare.halflife: 168h}
          queues:
            - {name: busy, resources: {guaranteed: {nvidia.com/gpu: 2}}}
            - {name: idle, resources: {guaranteed: {nvidia.com/gpu: 2}}}
steps:
  - {at: 0s, addNode: {name: n, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: b, queue: root.busy}}
  - {at: 0s, addAsk: {app: b, name: t, count: 100, request: {nvidia.com/gpu: 1}, runFor: 168h}}
  - {at: 168h, addApp: {id: i, queue: root.idle}}
  - {at: 168h, addAsk: {app: i, name: t, count: 100, request: {nvidia.com/gpu: 1}, runFor: 1h}}
  - {at: 168h, expect: {apps: {b: {running: 2}, i: {running: 6}}, preempted: 0}}
