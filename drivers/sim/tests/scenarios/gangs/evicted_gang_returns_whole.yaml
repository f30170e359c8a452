# A gang that was evicted waits as a gang again, and takes none of the room that is left.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: train}
            - {name: web, resources: {guaranteed: {cpu: 1}}}
steps:
  - {at: 0s, addNode: {name: n, count: 3, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: gang, queue: root.train, gang: {style: hard, timeout: never, rigid: true, groups: [{name: w, minMember: 3, minResource: {cpu: 4}}]}}}
  - {at: 0s, addAsk: {app: gang, name: w, count: 3, taskGroup: w, request: {cpu: 4}, resubmit: true}}
  - {at: 1m, addApp: {id: shop, queue: root.web}}
  - {at: 1m, addAsk: {app: shop, name: task, request: {cpu: 1}, runFor: 5m}}
  - {at: 4m, expect: {apps: {shop: {running: 1}, gang: {running: 0}}}}
  - {at: 10m, expect: {apps: {gang: {running: 3}}}}
