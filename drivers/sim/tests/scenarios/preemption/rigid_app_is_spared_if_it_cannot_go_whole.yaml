# Losing all of this app would put its queue under its guarantee, so it must lose nothing.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: a, resources: {guaranteed: {vcore: 2}}}
            - {name: b, resources: {guaranteed: {vcore: 2}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - at: 0s
    addApp: {id: train, queue: root.a, gang: {rigid: true, groups: [{name: w, minMember: 4, minResource: {cpu: 1}}]}}
  - {at: 0s, addAsk: {app: train, name: w, count: 4, taskGroup: w, request: {cpu: 1}}}
  - {at: 1s, addApp: {id: b, queue: root.b}}
  - {at: 1s, addAsk: {app: b, name: task, request: {cpu: 1}}}
  - {at: 1h, expect: {apps: {train: {running: 4}}, preempted: 0}}
