# A gang that preempts one placeholder at a time may evict work and still never start. It must have
# one plan, and hold the room of quick victims until the slow ones have stopped too.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: borrower}
            - {name: owner, resources: {guaranteed: {vcore: 4}}}
steps:
  - {at: 0s, addNode: {name: node, count: 2, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: borrower, queue: root.borrower}}
  - {at: 0s, addAsk: {app: borrower, name: quick, request: {cpu: 2}, resubmit: true}}
  - {at: 0s, addAsk: {app: borrower, name: slow, request: {cpu: 2}, stopsIn: 20s, resubmit: true}}
  - {at: 1s, addApp: {id: gang, queue: root.owner, gang: {groups: [{name: w, minMember: 2, minResource: {cpu: 2}}]}}}
  - {at: 1s, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 2}}}
  - {at: 50s, expect: {apps: {gang: {running: 0, placeholders: 0}, borrower: {running: 1}}}}
  - {at: 51s, expect: {apps: {gang: {running: 2}, borrower: {running: 0, pending: 2}}, preempted: 2}}
