# A gang above its queue's or its user's limit can never start, so it must be rejected at once.
# One that is only larger than the cluster must wait, in a fair queue too: nodes may come.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - name: q
              properties: {application.sort.policy: fair}
              resources: {max: {vcore: 10}}
              limits: [{users: [ann], maxresources: {vcore: 4}}]
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - at: 0s
    addApp: {id: over-queue, queue: root.q, gang: {groups: [{name: w, minMember: 6, minResource: {cpu: 2}}]}}
  - at: 0s
    addApp: {id: over-user, queue: root.q, user: ann, gang: {groups: [{name: w, minMember: 3, minResource: {cpu: 2}}]}}
  - at: 0s
    addApp: {id: over-cluster, queue: root.q, gang: {groups: [{name: w, minMember: 5, minResource: {cpu: 2}}]}}
  - at: 0s
    expect:
      apps:
        over-queue: {state: Rejected}
        over-user: {state: Rejected}
        over-cluster: {state: Accepted, placeholders: 0}
  - {at: 10s, addNode: {name: n2, capacity: {cpu: 2}}}
  - {at: 10s, expect: {apps: {over-cluster: {placeholders: 5}}}}
