# Swapping in a task that is larger than its placeholder overfills node and queue (YUNIKORN-982).
# The placeholder must be freed, and the task must wait for room like any other.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: q, resources: {max: {vcore: 4}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: other, queue: root.q}}
  - {at: 0s, addAsk: {app: other, name: task, request: {cpu: 3}, runFor: 10s}}
  - {at: 0s, addApp: {id: gang, queue: root.q, gang: {groups: [{name: w, minMember: 1, minResource: {cpu: 1}}]}}}
  - {at: 0s, expect: {queues: {root.q: {cpu: 4}}}}
  - {at: 1s, addAsk: {app: gang, name: real, taskGroup: w, request: {cpu: 2}}}
  - {at: 1s, expect: {apps: {gang: {pending: 1, placeholders: 0}}, queues: {root.q: {cpu: 3}}}}
  - {at: 10s, expect: {asks: {gang/real: n1}, queues: {root.q: {cpu: 2}}}}
