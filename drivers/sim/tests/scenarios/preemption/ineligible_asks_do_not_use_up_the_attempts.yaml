# A budget of ten attempts that is spent on asks which may not preempt never reaches the eleventh,
# which may (YUNIKORN-3139). That one must preempt when its delay has passed, and get the room.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: borrower}
            - {name: owner, resources: {guaranteed: {vcore: 5}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 20}}}
  - {at: 0s, addApp: {id: borrower, queue: root.borrower}}
  - {at: 0s, addAsk: {app: borrower, name: task, count: 20, request: {cpu: 1}}}
  - {at: 1s, addApp: {id: owner, queue: root.owner}}
  - {at: 1s, addAsk: {app: owner, name: patient, count: 10, request: {cpu: 1}, mayPreempt: false}}
  - {at: 1s, addAsk: {app: owner, name: eager, request: {cpu: 1}}}
  - {at: 30s, expect: {preempted: 0}}
  - {at: 31s, expect: {asks: {owner/eager: n1}, preempted: 1}}
  - {at: 1h, expect: {apps: {owner: {running: 1}}, preempted: 1}}
