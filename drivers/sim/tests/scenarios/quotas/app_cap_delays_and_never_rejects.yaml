# An app over `maxapplications` must wait, and start when a running app has nothing left to do.
# A gang that fails must give its slot back at every level, which YuniKorn does only on the leaf.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: parent
              maxapplications: 1
              queues: [{name: a, maxapplications: 1}, {name: b, maxapplications: 1}]
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 2}}}
  - at: 0s
    addApp:
      id: gang
      queue: root.parent.a
      recovered: true
      gang: {style: hard, timeout: 10s, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}
  - {at: 0s, addAsk: {app: gang, name: p, taskGroup: w, request: {cpu: 1}, placeholder: true, boundTo: n1}}
  - {at: 1s, addApp: {id: first, queue: root.parent.b}}
  - {at: 1s, addAsk: {app: first, name: task, request: {cpu: 1}, runFor: 10s}}
  - {at: 9s, expect: {apps: {first: {state: Accepted, running: 0}}}}
  - {at: 10s, expect: {apps: {gang: {state: Failed}, first: {running: 1}}}}
  - {at: 11s, addApp: {id: second, queue: root.parent.a}}
  - {at: 11s, addAsk: {app: second, name: task, request: {cpu: 1}}}
  - {at: 19s, expect: {apps: {second: {running: 0}}}}
  - {at: 20s, expect: {apps: {first: {state: Completing}, second: {running: 1}}}}
