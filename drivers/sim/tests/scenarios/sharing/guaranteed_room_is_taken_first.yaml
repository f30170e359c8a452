# The node policy alone would spread these over both nodes.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {pool.h100: model=H100, pool.a100: model=A100}
          queues:
            - {name: q, resources: {guaranteed: {nvidia.com/gpu@h100: 6}}}
steps:
  - {at: 0s, addNode: {name: a, capacity: {nvidia.com/gpu: 8}, labels: {model: A100}}}
  - {at: 0s, addNode: {name: h, capacity: {nvidia.com/gpu: 8}, labels: {model: H100}}}
  - {at: 0s, addApp: {id: x, queue: root.q}}
  - {at: 0s, addAsk: {app: x, name: t, count: 7, request: {nvidia.com/gpu: 1}}}
  - {at: 0s, expect: {queues: {root.q: {nvidia.com/gpu@h100: 6, nvidia.com/gpu@a100: 1}}}}
