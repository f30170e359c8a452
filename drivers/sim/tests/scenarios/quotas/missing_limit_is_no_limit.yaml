# When a resource that a maximum leaves out is read as zero, a parent's limit on one resource and a
# child's on another forbid everything (YUNIKORN-813). Only the listed resources must be limited.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: parent
              resources: {max: {vcore: 10}}
              queues:
                - {name: leaf, resources: {max: {memory: 8G}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 16, memory: 64G, nvidia.com/gpu: 4}}}
  - {at: 0s, addApp: {id: job, queue: root.parent.leaf}}
  - {at: 0s, addAsk: {app: job, name: task, count: 3, request: {cpu: 1, memory: 1G, nvidia.com/gpu: 1}}}
  - {at: 0s, expect: {apps: {job: {running: 3}}}}
  - {at: 1s, addAsk: {app: job, name: over-parent, request: {cpu: 8}}}
  - {at: 1s, addAsk: {app: job, name: over-leaf, request: {memory: 6G}}}
  - {at: 1s, expect: {apps: {job: {running: 3, pending: 2}}}}
