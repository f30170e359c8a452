# A swap that assumes equal sizes leaves the placeholder's amount on the books (YUNIKORN-982).
# Usage must fall to the real task's size, and to zero when it ends.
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
  - {at: 0s, addApp: {id: gang, queue: root.q, gang: {groups: [{name: w, minMember: 1, minResource: {cpu: 4}}]}}}
  - {at: 0s, addApp: {id: other, queue: root.q}}
  - {at: 0s, expect: {queues: {root.q: {cpu: 4}}}}
  - {at: 1s, addAsk: {app: gang, name: real, taskGroup: w, request: {cpu: 1}, runFor: 9s}}
  - {at: 1s, expect: {queues: {root.q: {cpu: 1}}, nodes: {n1: {cpu: 1}}}}
  - {at: 2s, addAsk: {app: other, name: rest, request: {cpu: 3}, runFor: 8s}}
  - {at: 2s, expect: {asks: {other/rest: n1}}}
  - {at: 10s, addAsk: {app: other, name: all, request: {cpu: 4}, runFor: 1s}}
  - {at: 10s, expect: {asks: {other/all: n1}}}
  - {at: 11s, expect: {queues: {root.q: {cpu: 0}}, nodes: {n1: {cpu: 0}}}}
