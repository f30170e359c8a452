# YUNIKORN-576. A gang times out with some of its placeholders placed. Its queue is never refunded
# for them, so later apps wait for ever on an idle cluster.
# A gang that cannot start must hold nothing, and the next app must start at once.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: q, resources: {max: {vcore: 4}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 3}}}
  - at: 0s
    addApp:
      id: gang
      queue: root.q
      gang: {style: hard, timeout: 60s, groups: [{name: w, minMember: 4, minResource: {cpu: 1}}]}
  - {at: 59s, expect: {apps: {gang: {state: Accepted, placeholders: 0}}, queues: {root.q: {cpu: 0}}}}
  - {at: 60s, expect: {apps: {gang: {state: Failed}}}}
  - {at: 61s, addAsk: {app: gang, name: late, taskGroup: w, request: {cpu: 1}}}
  - at: 61s
    expect:
      asks: {gang/late: gone}
      queues: {root: {cpu: 0}, root.q: {cpu: 0}}
      nodes: {n1: {cpu: 0}}
  - {at: 70s, addApp: {id: next, queue: root.q}}
  - {at: 70s, addAsk: {app: next, name: task, request: {cpu: 2}}}
  - {at: 70s, expect: {asks: {next/task: n1}}}
