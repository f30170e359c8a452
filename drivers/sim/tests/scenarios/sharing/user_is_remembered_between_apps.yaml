# Ann has no app for a day, and then asks before Bob does.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: q, properties: {fairshare.halflife: 168h}}
steps:
  - {at: 0s, addNode: {name: n, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: first, queue: root.q, user: ann}}
  - {at: 0s, addAsk: {app: first, name: t, count: 8, request: {nvidia.com/gpu: 1}, runFor: 24h}}
  - {at: 48h, addApp: {id: a, queue: root.q, user: ann}}
  - {at: 48h, addAsk: {app: a, name: t, count: 8, request: {nvidia.com/gpu: 1}}}
  - {at: 48h, addApp: {id: b, queue: root.q, user: bob}}
  - {at: 48h, addAsk: {app: b, name: t, count: 8, request: {nvidia.com/gpu: 1}}}
  - {at: 48h, expect: {apps: {a: {running: 0}, b: {running: 8}}}}
