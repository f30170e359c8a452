# That passes a limit and evicts nothing. The quota that it leaves behind is used at once.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {pool.h100: model=H100, pool.a100: model=A100}
          queues:
            - {name: q, resources: {max: {nvidia.com/gpu@h100: 2, nvidia.com/gpu@a100: 2}}}
steps:
  - {at: 0s, addNode: {name: a, capacity: {nvidia.com/gpu: 8}, labels: {model: A100}}}
  - {at: 0s, addNode: {name: h, capacity: {nvidia.com/gpu: 8}, labels: {model: H100}}}
  - {at: 0s, addNode: {name: spare, capacity: {nvidia.com/gpu: 8}, labels: {model: A100}, schedulable: false}}
  - {at: 0s, addApp: {id: x, queue: root.q}}
  - {at: 0s, addAsk: {app: x, name: t, count: 9, request: {nvidia.com/gpu: 1}}}
  - {at: 1s, updateNode: {name: spare, schedulable: true}}
  - {at: 1s, expect: {queues: {root.q: {nvidia.com/gpu@h100: 2, nvidia.com/gpu@a100: 2}}}}
  - {at: 1m, updateNode: {name: a, labels: {model: H100}}}
  - {at: 1m, expect: {queues: {root.q: {nvidia.com/gpu@h100: 4, nvidia.com/gpu@a100: 2}}, preempted: 0}}
