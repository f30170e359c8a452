# After a restart, admission can reject apps whose tasks are on the nodes (YUNIKORN-1793).
# They must go to a holding queue, and their room must count as taken.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: new}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: old, queue: root.old, recovered: true}}
  - {at: 0s, addAsk: {app: old, name: task, request: {cpu: 6}, boundTo: n1, runFor: 10s}}
  - {at: 0s, addApp: {id: next, queue: root.new}}
  - {at: 0s, addAsk: {app: next, name: task, request: {cpu: 4}}}
  - at: 0s
    expect:
      apps: {old: {queue: "root.@recovery@", state: Running}, next: {pending: 1}}
      nodes: {n1: {cpu: 6}}
  - {at: 10s, expect: {asks: {next/task: n1}}}
