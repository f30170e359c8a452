# All of a job's tasks above its minimum are evicted as one bundle, for an ask that needs the room of
# one (Volcano 5994). Exactly one must go.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: light, resources: {guaranteed: {vcore: 1}}}
            - {name: heavy, resources: {guaranteed: {vcore: 10}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 11}}}
  - {at: 0s, addApp: {id: elastic, queue: root.light, gang: {groups: [{name: w, minMember: 1, minResource: {cpu: 1}}]}}}
  - {at: 0s, addAsk: {app: elastic, name: w, count: 11, taskGroup: w, request: {cpu: 1}}}
  - {at: 1s, addApp: {id: owner, queue: root.heavy}}
  - {at: 1s, addAsk: {app: owner, name: task, request: {cpu: 1}}}
  - {at: 31s, expect: {asks: {owner/task: n1, elastic/w-0: n1}, preempted: 1}}
  - {at: 1h, expect: {apps: {elastic: {running: 10}}, preempted: 1}}
