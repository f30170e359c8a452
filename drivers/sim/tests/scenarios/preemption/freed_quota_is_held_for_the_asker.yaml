# When a parent's maximum is what is full, YuniKorn frees quota that anyone may take.
# It must stay the asker's while the victims stop, although nodes have room for all.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: team
              resources: {max: {vcore: 4}}
              queues:
                - {name: borrower}
                - {name: owner, resources: {guaranteed: {vcore: 4}}}
steps:
  - {at: 0s, addNode: {name: node, count: 3, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: borrower, queue: root.team.borrower}}
  - {at: 0s, addAsk: {app: borrower, name: quick, request: {cpu: 2}, resubmit: true}}
  - {at: 0s, addAsk: {app: borrower, name: slow, request: {cpu: 2}, stopsIn: 20s, resubmit: true}}
  - {at: 1s, addApp: {id: owner, queue: root.team.owner}}
  - {at: 1s, addAsk: {app: owner, name: task, request: {cpu: 4}}}
  - {at: 50s, expect: {queues: {root.team: {cpu: 2}}}}
  - {at: 51s, expect: {asks: {owner/task: running}, preempted: 2}}
