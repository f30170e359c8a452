# Asks that accept any node fill each pool up to its limit, and the rest wait for either.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          properties: {pool.h100: model=H100, pool.a100: model=A100}
          queues:
            - {name: q, resources: {max: {nvidia.com/gpu@h100: 2, nvidia.com/gpu@a100: 3}}}
steps:
  - {at: 0s, addNode: {name: a, capacity: {nvidia.com/gpu: 8}, labels: {model: A100}}}
  - {at: 0s, addNode: {name: h, capacity: {nvidia.com/gpu: 8}, labels: {model: H100}}}
  - {at: 0s, addApp: {id: x, queue: root.q}}
  - {at: 0s, addAsk: {app: x, name: t, count: 7, request: {nvidia.com/gpu: 1}, runFor: 1m}}
  - {at: 0s, expect: {queues: {root.q: {nvidia.com/gpu@h100: 2, nvidia.com/gpu@a100: 3}}}}
  - {at: 1m, expect: {apps: {x: {running: 2, pending: 0}}}}
