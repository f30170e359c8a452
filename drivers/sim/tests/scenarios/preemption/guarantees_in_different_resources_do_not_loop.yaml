# One queue is promised cpu and the other memory, and their tasks cannot share the node. Each is under
# its guarantee while the other runs, so they must not take turns evicting each other.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: a, resources: {guaranteed: {vcore: 4}}}
            - {name: b, resources: {guaranteed: {memory: 4Gi}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4, memory: 4Gi}}}
  - {at: 0s, addApp: {id: a, queue: root.a}}
  - {at: 0s, addAsk: {app: a, name: task, request: {cpu: 4, memory: 4Gi}, resubmit: true}}
  - {at: 1s, addApp: {id: b, queue: root.b}}
  - {at: 1s, addAsk: {app: b, name: task, request: {cpu: 4, memory: 4Gi}, resubmit: true}}
  - {at: 1h, expect: {asks: {a/task: n1}, preempted: 0}}
