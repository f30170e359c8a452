# With equal pasts, neither takes the whole cluster in the instant before its use shows.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {fairshare.halflife: 168h}
          queues:
            - {name: one}
            - {name: two}
steps:
  - {at: 0s, addNode: {name: n, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: a, queue: root.one}}
  - {at: 0s, addAsk: {app: a, name: t, count: 8, request: {nvidia.com/gpu: 1}}}
  - {at: 0s, addApp: {id: b, queue: root.two}}
  - {at: 0s, addAsk: {app: b, name: t, count: 8, request: {nvidia.com/gpu: 1}}}
  - {at: 0s, expect: {apps: {a: {running: 4}, b: {running: 4}}}}
