# Ordinary tasks must go first, lowest priority and then newest; then protected ones; and an app's
# driver last, whatever its priority.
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
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 5}}}
  - {at: 0s, addApp: {id: job, queue: root.borrower}}
  - {at: 0s, addAsk: {app: job, name: low, request: {cpu: 1}, priority: -1}}
  - {at: 1s, addAsk: {app: job, name: old, request: {cpu: 1}}}
  - {at: 2s, addAsk: {app: job, name: new, request: {cpu: 1}}}
  - {at: 3s, addAsk: {app: job, name: protected, request: {cpu: 1}, priority: -5, protected: true}}
  - {at: 4s, addAsk: {app: job, name: driver, request: {cpu: 1}, priority: -9, originator: true}}
  - {at: 10s, addApp: {id: owner, queue: root.owner}}
  - {at: 10s, addAsk: {app: owner, name: first, request: {cpu: 1}}}
  - {at: 11s, addAsk: {app: owner, name: second, request: {cpu: 1}}}
  - {at: 12s, addAsk: {app: owner, name: third, request: {cpu: 1}}}
  - {at: 13s, addAsk: {app: owner, name: fourth, request: {cpu: 1}}}
  - {at: 40s, expect: {asks: {job/low: gone}, preempted: 1}}
  - {at: 41s, expect: {asks: {job/new: gone}, preempted: 2}}
  - {at: 42s, expect: {asks: {job/old: gone}, preempted: 3}}
  - {at: 43s, expect: {asks: {job/protected: gone, job/driver: n1}, preempted: 4}}
