# Victims take half an hour to stop and ask again at once. Each is evicted only once.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: '*'
          queues:
            - {name: batch}
            - {name: web, resources: {guaranteed: {cpu: 3}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 3}}}
  - {at: 0s, addApp: {id: etl, queue: root.batch}}
  - {at: 0s, addAsk: {app: etl, name: quick, request: {cpu: 1}, resubmit: true}}
  - {at: 0s, addAsk: {app: etl, name: slow, count: 2, request: {cpu: 1}, stopsIn: 30m, resubmit: true}}
  - {at: 1m, addApp: {id: shop, queue: root.web}}
  - {at: 1m, addAsk: {app: shop, name: task, request: {cpu: 3}}}
  - {at: 1h, expect: {asks: {shop/task: n1}, preempted: 3}}
