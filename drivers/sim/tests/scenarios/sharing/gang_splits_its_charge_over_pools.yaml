# Neither limit holds the gang of five, and both together do.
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
  - {at: 0s, addApp: {id: g, queue: root.q, gang: {groups: [{name: w, minMember: 5, minResource: {nvidia.com/gpu: 1}}]}}}
  - {at: 0s, addAsk: {app: g, name: t, count: 5, request: {nvidia.com/gpu: 1}, taskGroup: w}}
  - {at: 0s, expect: {queues: {root.q: {nvidia.com/gpu@h100: 2, nvidia.com/gpu@a100: 3}}, apps: {g: {running: 5}}}}
