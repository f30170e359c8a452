# Rules must be tried in order, each behind its filter and the queue's ACL. A created leaf must take
# the nearest template, and an app that no rule places must be rejected.
queues:
  partitions:
    - name: default
      placementrules:
        - {name: provided}
        - name: user
          create: true
          filter: {type: deny, groups: [guests]}
          parent: {name: tag, value: namespace, create: true}
      queues:
        - name: root
          submitacl: " staff,guests"
          childtemplate: {resources: {max: {vcore: 3}}}
          queues:
            - {name: batch}
            - {name: small, parent: true, childtemplate: {resources: {max: {vcore: 1}}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 100}}}
  - {at: 0s, addApp: {id: named, queue: root.Batch, user: ann, groups: [staff], tags: {namespace: ml}}}
  - {at: 0s, addApp: {id: created, queue: root.missing, user: Jo.Li, groups: [staff], tags: {namespace: ml}}}
  - {at: 0s, addApp: {id: nested, user: ann, groups: [staff], tags: {namespace: small}}}
  - {at: 0s, addApp: {id: filtered, user: kim, groups: [guests], tags: {namespace: ml}}}
  - {at: 0s, addApp: {id: stranger, queue: root.batch, user: lee, tags: {namespace: ml}}}
  - {at: 0s, addAsk: {app: named, name: task, count: 5, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: created, name: task, count: 5, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: nested, name: task, count: 5, request: {cpu: 1}}}
  - at: 0s
    expect:
      apps:
        named: {queue: root.batch, running: 5}
        created: {queue: root.ml.jo_dot_li, running: 3}
        nested: {queue: root.small.ann, running: 1}
        filtered: {state: Rejected}
        stranger: {state: Rejected}
