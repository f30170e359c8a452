# The user `*` must give each user an allowance of their own, and a named entry replaces it.
# A group's members must share one allowance, and so must all who fall under the group `*`.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: users
              limits:
                - {users: [ann], maxresources: {vcore: 5}}
                - {users: ["*"], maxresources: {vcore: 2}}
            - name: groups
              limits:
                - {groups: [ml], maxresources: {vcore: 5}}
                - {groups: ["*"], maxresources: {vcore: 2}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 100}}}
  - {at: 0s, addApp: {id: ann, queue: root.users, user: ann}}
  - {at: 0s, addApp: {id: raj, queue: root.users, user: raj}}
  - {at: 0s, addApp: {id: kim, queue: root.users, user: kim}}
  - {at: 0s, addApp: {id: ml-1, queue: root.groups, user: ann, groups: [ml]}}
  - {at: 0s, addApp: {id: ml-2, queue: root.groups, user: raj, groups: [ops, ml]}}
  - {at: 0s, addApp: {id: ops, queue: root.groups, user: kim, groups: [ops]}}
  - {at: 0s, addApp: {id: web, queue: root.groups, user: lee, groups: [web]}}
  - {at: 0s, addAsk: {app: ann, name: task, count: 9, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: raj, name: task, count: 9, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: kim, name: task, count: 9, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: ml-1, name: task, count: 3, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: ml-2, name: task, count: 3, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: ops, name: task, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: web, name: task, count: 3, request: {cpu: 1}}}
  - at: 0s
    expect:
      apps:
        ann: {running: 5}
        raj: {running: 2}
        kim: {running: 2}
        ml-1: {running: 3}
        ml-2: {running: 2}
        ops: {running: 1}
        web: {running: 1}
