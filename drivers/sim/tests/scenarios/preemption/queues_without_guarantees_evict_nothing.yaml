# When shares cannot change, each of two queues can justify evicting the other for ever (Kueue 6774).
# Without a guarantee there is nothing to restore, so nothing must be evicted.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: a}
            - {name: b}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: a, queue: root.a}}
  - {at: 0s, addAsk: {app: a, name: task, request: {cpu: 8}, resubmit: true}}
  - {at: 1s, addApp: {id: b, queue: root.b}}
  - {at: 1s, addAsk: {app: b, name: task, request: {cpu: 8}, resubmit: true}}
  - {at: 1h, expect: {asks: {a/task: n1, b/task: pending}, preempted: 0}}
