# A queue that has just lost tasks to another must not evict that one's straight away, even if it
# has the right to. Any other queue must be free to, and the pause must end.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: a, resources: {guaranteed: {vcore: 2}}, properties: &quick {preemption.delay: 5s}}
            - {name: b, resources: {guaranteed: {vcore: 2}}, properties: *quick}
            - {name: c, resources: {guaranteed: {vcore: 1}}, properties: *quick}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: a, queue: root.a}}
  - {at: 0s, addAsk: {app: a, name: old, count: 4, request: {cpu: 1}, runFor: 10s}}
  - {at: 1s, addApp: {id: b, queue: root.b}}
  - {at: 1s, addAsk: {app: b, name: task, count: 4, request: {cpu: 1}}}
  - {at: 10s, expect: {apps: {b: {running: 4}}, preempted: 2}}
  - {at: 11s, addAsk: {app: a, name: new, request: {cpu: 1}}}
  - {at: 20s, addApp: {id: c, queue: root.c}}
  - {at: 20s, addAsk: {app: c, name: task, request: {cpu: 1}}}
  - {at: 25s, expect: {asks: {a/new: pending, c/task: n1}, preempted: 3}}
  - {at: 10m, expect: {asks: {a/new: n1}, preempted: 4}}
