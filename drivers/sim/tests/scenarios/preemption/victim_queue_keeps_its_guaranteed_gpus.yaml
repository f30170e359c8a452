# A queue that borrows cores does not lose the GPUs that it is guaranteed.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: a, resources: {guaranteed: {nvidia.com/gpu: 2}}}
            - {name: b, resources: {guaranteed: {cpu: 1, nvidia.com/gpu: 1}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 16, nvidia.com/gpu: 1}}}
  - {at: 0s, addApp: {id: owner, queue: root.b}}
  - {at: 0s, addAsk: {app: owner, name: prepare, request: {cpu: 8}}}
  - {at: 0s, addAsk: {app: owner, name: task, request: {cpu: 1, nvidia.com/gpu: 1}}}
  - {at: 1m, addApp: {id: train, queue: root.a}}
  - {at: 1m, addAsk: {app: train, name: task, request: {cpu: 1, nvidia.com/gpu: 1}}}
  - {at: 10m, expect: {asks: {owner/task: n1, train/task: pending}, preempted: 0}}
