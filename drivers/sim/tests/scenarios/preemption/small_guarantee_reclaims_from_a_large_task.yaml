# In YuniKorn a victim that is larger than the asker's guarantee ends the search.
# Only the ask's size must count. A second ask must not be delayed by the first eviction.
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
  - {at: 0s, addNode: {name: node, count: 2, capacity: {cpu: 8, memory: 8Gi}}}
  - {at: 0s, addApp: {id: borrower, queue: root.borrower}}
  - {at: 0s, addAsk: {app: borrower, name: task, count: 2, request: {cpu: 8}}}
  - {at: 1s, addApp: {id: owner, queue: root.owner}}
  - {at: 1s, addAsk: {app: owner, name: first, request: {cpu: 1, memory: 8Gi}}}
  - {at: 2s, addAsk: {app: owner, name: second, request: {cpu: 1, memory: 8Gi}}}
  - {at: 31s, expect: {apps: {owner: {running: 1}}, preempted: 1}}
  - {at: 32s, expect: {apps: {owner: {running: 2}}, preempted: 2}}
