# YuniKorn tests a victim's queue before the eviction, so it can cut one from 6 to 3 against a
# guarantee of 5. A task whose loss would do that must be spared.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: a, resources: {guaranteed: {vcore: 5}}}
            - {name: b, resources: {guaranteed: {vcore: 3}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 6}}}
  - {at: 0s, addApp: {id: a, queue: root.a}}
  - {at: 0s, addAsk: {app: a, name: task, count: 2, request: {cpu: 3}}}
  - {at: 1s, addApp: {id: b, queue: root.b}}
  - {at: 1s, addAsk: {app: b, name: task, request: {cpu: 1}}}
  - {at: 1h, expect: {asks: {b/task: pending}, preempted: 0}}
