# With huge weights, rounding makes two queues' shares equal, and each evicts the other for ever
# (Kueue 6774). Both are under their guarantees, so neither must lose anything.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: a, resources: {guaranteed: {vcore: 10000000}}}
            - {name: b, resources: {guaranteed: {vcore: 10000000}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: a, queue: root.a}}
  - {at: 0s, addAsk: {app: a, name: task, request: {cpu: 8}, resubmit: true}}
  - {at: 1s, addApp: {id: b, queue: root.b}}
  - {at: 1s, addAsk: {app: b, name: task, request: {cpu: 8}, resubmit: true}}
  - {at: 1h, expect: {asks: {a/task: n1, b/task: pending}, preempted: 0}}
