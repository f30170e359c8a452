# YuniKorn evicts once and never more than the excess, which leaves this queue at 10 of 8. After the
# delay the queue must come under its new maximum, and its driver must be the one to stay.
queues:
  partitions:
    - name: default
      preemption: {quotapreemptionenabled: true}
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: q, properties: {quota.preemption.delay: 60s}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 16}}}
  - {at: 0s, addApp: {id: job, queue: root.q}}
  - {at: 0s, addAsk: {app: job, name: task, count: 2, request: {cpu: 5}, resubmit: true}}
  - {at: 1s, addAsk: {app: job, name: driver, request: {cpu: 5}, originator: true}}
  - at: 10s
    reload:
      partitions:
        - name: default
          preemption: {quotapreemptionenabled: true}
          queues:
            - name: root
              submitacl: "*"
              queues:
                - {name: q, properties: {quota.preemption.delay: 60s}, resources: {max: {vcore: 8}}}
  - {at: 69s, expect: {preempted: 0}}
  - {at: 70s, expect: {queues: {root.q: {cpu: 5}}, asks: {job/driver: n1}, preempted: 2}}
  - {at: 1h, expect: {preempted: 2}}
