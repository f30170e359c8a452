# A maximum that is raised again within the delay must cost nothing.
queues: &roomy
  partitions:
    - name: default
      preemption: {quotapreemptionenabled: true}
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: q, properties: {quota.preemption.delay: 60s}, resources: {max: {vcore: 8}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: job, queue: root.q}}
  - {at: 0s, addAsk: {app: job, name: task, count: 8, request: {cpu: 1}}}
  - at: 10s
    reload:
      partitions:
        - name: default
          preemption: {quotapreemptionenabled: true}
          queues:
            - name: root
              submitacl: "*"
              queues:
                - {name: q, properties: {quota.preemption.delay: 60s}, resources: {max: {vcore: 4}}}
  - {at: 69s, reload: *roomy}
  - {at: 1h, expect: {apps: {job: {running: 8}}, preempted: 0}}
