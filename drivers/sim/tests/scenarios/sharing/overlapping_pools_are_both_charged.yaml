# The wider pool is full before the A100s reach their own limit.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {pool.h100: model=H100, pool.a100: model=A100, pool.any: model}
          queues:
            - {name: q, resources: {max: {nvidia.com/gpu@any: 5, nvidia.com/gpu@a100: 4}}}
steps:
  - {at: 0s, addNode: {name: a, capacity: {nvidia.com/gpu: 8}, labels: {model: A100}}}
  - {at: 0s, addNode: {name: h, capacity: {nvidia.com/gpu: 8}, labels: {model: H100}}}
  - {at: 0s, addApp: {id: x, queue: root.q}}
  - {at: 0s, addAsk: {app: x, name: t, count: 3, request: {nvidia.com/gpu: 1}, nodeSelector: {model: H100}}}
  - {at: 1s, addAsk: {app: x, name: u, count: 8, request: {nvidia.com/gpu: 1}}}
  - {at: 1s, expect: {queues: {root.q: {nvidia.com/gpu@any: 5}}, apps: {x: {running: 5, pending: 6}}}}
