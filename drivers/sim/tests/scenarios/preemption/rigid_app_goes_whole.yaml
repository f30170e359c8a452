# A training job that loses one member is useless, and its other members only waste room.
# It must be spared while an ordinary task will do, and otherwise go whole.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: borrower}
            - {name: owner, resources: {guaranteed: {vcore: 2}}}
steps:
  - {at: 0s, addNode: {name: node, count: 4, capacity: {cpu: 1}}}
  - {at: 0s, addApp: {id: plain, queue: root.borrower}}
  - {at: 0s, addAsk: {app: plain, name: task, request: {cpu: 1}}}
  - at: 1s
    addApp:
      id: train
      queue: root.borrower
      gang: {rigid: true, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}
  - {at: 1s, addAsk: {app: train, name: w, count: 3, taskGroup: w, request: {cpu: 1}}}
  - {at: 10s, addApp: {id: owner, queue: root.owner}}
  - {at: 10s, addAsk: {app: owner, name: first, request: {cpu: 1}}}
  - {at: 40s, expect: {apps: {plain: {running: 0}, train: {running: 3}}, preempted: 1}}
  - {at: 50s, addAsk: {app: owner, name: second, request: {cpu: 1}}}
  - {at: 80s, expect: {apps: {owner: {running: 2}, train: {running: 0}}, preempted: 4}}
