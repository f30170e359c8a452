# A limit of zero must differ from no limit (YUNIKORN-813): it forbids that resource, and only that.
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
                - {name: leaf, resources: {max: {memory: 8G, nvidia.com/gpu: 0}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 16, memory: 64G, nvidia.com/gpu: 4}}}
  - {at: 0s, addApp: {id: job, queue: root.parent.leaf}}
  - {at: 0s, addAsk: {app: job, name: gpu, count: 3, request: {cpu: 1, memory: 1G, nvidia.com/gpu: 1}}}
  - {at: 10s, addAsk: {app: job, name: plain, request: {cpu: 10, memory: 8G}}}
  - {at: 10s, expect: {apps: {job: {running: 1, pending: 3}}, asks: {job/plain: n1}}}
