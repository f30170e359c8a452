# The asker accepts any node, but has a claim only on H100s. The victims keep their own guarantee there.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {pool.h100: model=H100, pool.a100: model=A100}
          queues:
            - {name: owner, resources: {guaranteed: {nvidia.com/gpu@h100: 4}}}
            - {name: other, resources: {guaranteed: {nvidia.com/gpu@h100: 5}}}
steps:
  - {at: 0s, addNode: {name: a, capacity: {nvidia.com/gpu: 8}, labels: {model: A100}}}
  - {at: 0s, addNode: {name: h, capacity: {nvidia.com/gpu: 8}, labels: {model: H100}}}
  - {at: 0s, addApp: {id: b, queue: root.other}}
  - {at: 0s, addAsk: {app: b, name: t, count: 16, request: {nvidia.com/gpu: 1}, resubmit: true}}
  - {at: 1s, addApp: {id: o, queue: root.owner}}
  - {at: 1s, addAsk: {app: o, name: t, count: 6, request: {nvidia.com/gpu: 1}}}
  - {at: 1h, expect: {queues: {root.owner: {nvidia.com/gpu@h100: 3, nvidia.com/gpu@a100: 0}}, preempted: 3}}
  - {at: 1h, expect: {queues: {root.other: {nvidia.com/gpu@h100: 5, nvidia.com/gpu@a100: 8}}}}
