# A guarantee is judged in the resource that is short, whatever the queue uses of others.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: a, resources: {guaranteed: {cpu: 4, nvidia.com/gpu: 1}}}
            - {name: b}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 16, nvidia.com/gpu: 1}}}
  - {at: 0s, addApp: {id: etl, queue: root.a}}
  - {at: 0s, addAsk: {app: etl, name: task, request: {cpu: 8}}}
  - {at: 0s, addApp: {id: guest, queue: root.b}}
  - {at: 0s, addAsk: {app: guest, name: task, request: {cpu: 1, nvidia.com/gpu: 1}}}
  - {at: 1m, addApp: {id: train, queue: root.a}}
  - {at: 1m, addAsk: {app: train, name: task, request: {cpu: 1, nvidia.com/gpu: 1}}}
  - {at: 5m, expect: {asks: {train/task: n1}, preempted: 1}}
