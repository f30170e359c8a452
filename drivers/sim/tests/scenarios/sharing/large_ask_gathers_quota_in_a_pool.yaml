# Small tasks end one by one, and would keep the quota of both pools busy for ever.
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
  - {at: 0s, addApp: {id: s, queue: root.q}}
  - {at: 0s, addAsk: {app: s, name: first1, count: 1, request: {nvidia.com/gpu: 1}, runFor: 1m}}
  - {at: 0s, addAsk: {app: s, name: first2, count: 1, request: {nvidia.com/gpu: 1}, runFor: 2m}}
  - {at: 0s, addAsk: {app: s, name: first3, count: 1, request: {nvidia.com/gpu: 1}, runFor: 3m}}
  - {at: 0s, addAsk: {app: s, name: first4, count: 1, request: {nvidia.com/gpu: 1}, runFor: 4m}}
  - {at: 1s, addApp: {id: large, queue: root.q}}
  - {at: 1s, addAsk: {app: large, name: t, count: 1, request: {nvidia.com/gpu: 2}}}
  - {at: 2s, addApp: {id: later, queue: root.q}}
  - {at: 2s, addAsk: {app: later, name: t, count: 100, request: {nvidia.com/gpu: 1}, runFor: 10m}}
  - {at: 4m, expect: {apps: {large: {running: 1}}}}
