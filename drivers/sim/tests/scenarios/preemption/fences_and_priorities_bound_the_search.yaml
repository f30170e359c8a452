# A fence must keep a queue's asks in without keeping others out, and a task of higher priority
# than the ask must be safe.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: fenced
              properties: {preemption.policy: fence}
              resources: {guaranteed: {vcore: 2}}
              queues:
                - {name: owner, resources: {guaranteed: {vcore: 2}}}
                - {name: borrower}
            - {name: outside}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 3}}}
  - {at: 0s, addApp: {id: inside, queue: root.fenced.borrower}}
  - {at: 0s, addAsk: {app: inside, name: equal, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: inside, name: higher, request: {cpu: 1}, priority: 1}}
  - {at: 0s, addApp: {id: outside, queue: root.outside}}
  - {at: 0s, addAsk: {app: outside, name: lower, request: {cpu: 1}, priority: -1}}
  - {at: 1s, addApp: {id: owner, queue: root.fenced.owner}}
  - {at: 1s, addAsk: {app: owner, name: task, count: 2, request: {cpu: 1}}}
  - at: 1h
    expect:
      asks: {inside/equal: gone, inside/higher: n1, outside/lower: n1}
      apps: {owner: {running: 1, pending: 1}}
