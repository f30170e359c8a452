# If an app leaves its queue before its last placeholder does, the refund is lost (YUNIKORN-1993).
# The spare placeholder must go with the app, and the whole quota must be usable again.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: q, resources: {max: {vcore: 4}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: gang, queue: root.q, gang: {groups: [{name: w, minMember: 2, minResource: {cpu: 1}}]}}}
  - {at: 0s, addAsk: {app: gang, name: only, taskGroup: w, request: {cpu: 1}, runFor: 10s}}
  - {at: 10s, expect: {apps: {gang: {state: Completing, placeholders: 1}}}}
  - {at: 40s, expect: {apps: {gang: {state: Completed}}, queues: {root.q: {cpu: 0}}}}
  - {at: 41s, addApp: {id: next, queue: root.q}}
  - {at: 41s, addAsk: {app: next, name: all, request: {cpu: 4}}}
  - {at: 41s, expect: {asks: {next/all: n1}}}
