# A search for victims on behalf of a gang whose last member can never fit stalls the whole scheduler
# (KAI Scheduler 1660). Nothing must be evicted, and other work must not wait.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: safe, properties: {preemption.policy: disabled}}
            - {name: borrower}
            - {name: owner, resources: {guaranteed: {nvidia.com/gpu: 4000}}}
steps:
  - {at: 0s, addNode: {name: node, count: 500, capacity: {cpu: 8, nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: safe, queue: root.safe}}
  - {at: 0s, addAsk: {app: safe, name: task, request: {nvidia.com/gpu: 1}}}
  - {at: 0s, addApp: {id: borrower, queue: root.borrower}}
  - {at: 0s, addAsk: {app: borrower, name: task, count: 3999, request: {nvidia.com/gpu: 1}}}
  - at: 1s
    addApp:
      id: gang
      queue: root.owner
      gang: {timeout: never, groups: [{name: w, minMember: 500, minResource: {nvidia.com/gpu: 8}}]}
  - {at: 1s, addAsk: {app: gang, name: w, count: 500, taskGroup: w, request: {nvidia.com/gpu: 8}}}
  - {at: 2s, addAsk: {app: borrower, name: early, request: {cpu: 1}}}
  - {at: 2s, expect: {asks: {borrower/early: running}}}
  - {at: 31s, addAsk: {app: borrower, name: late, request: {cpu: 1}}}
  - {at: 31s, expect: {asks: {borrower/late: running}}}
  - {at: 1h, expect: {apps: {gang: {running: 0, placeholders: 0}}, preempted: 0}}

  # Without the one task that cannot be evicted, the same gang has a plan.
  - {at: 2h, removeApp: safe}
  - {at: 3h, expect: {apps: {gang: {running: 500}}, preempted: 3999}}
