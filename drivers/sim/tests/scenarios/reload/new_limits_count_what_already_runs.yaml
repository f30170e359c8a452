# A limit that a reload adds must count the work that was there before it, evict nothing, and let
# waiting work start the moment that it is lifted.
queues: &open
  partitions:
    - name: default
      queues: [{name: root, submitacl: "*", queues: [{name: a}, {name: b}, {name: c}]}]
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 100}}}
  - {at: 0s, addApp: {id: a, queue: root.a}}
  - {at: 0s, addApp: {id: b, queue: root.b, user: ann}}
  - {at: 0s, addApp: {id: c, queue: root.c, user: raj, groups: [ml]}}
  - {at: 0s, addAsk: {app: a, name: old, count: 3, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: b, name: old, count: 3, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: c, name: old, count: 3, request: {cpu: 1}}}
  - at: 1s
    reload:
      partitions:
        - name: default
          queues:
            - name: root
              submitacl: "*"
              queues:
                - {name: a, resources: {max: {vcore: 2}}}
                - {name: b, limits: [{users: [ann], maxresources: {vcore: 4}}]}
                - {name: c, limits: [{groups: [ml], maxresources: {vcore: 5}}]}
  - {at: 2s, addAsk: {app: a, name: new, count: 3, request: {cpu: 1}}}
  - {at: 2s, addAsk: {app: b, name: new, count: 3, request: {cpu: 1}}}
  - {at: 2s, addAsk: {app: c, name: new, count: 3, request: {cpu: 1}}}
  - {at: 1h, expect: {apps: {a: {running: 3}, b: {running: 4}, c: {running: 5}}, preempted: 0}}
  - {at: 2h, reload: *open}
  - {at: 2h, expect: {apps: {a: {running: 6}, b: {running: 6}, c: {running: 6}}}}
