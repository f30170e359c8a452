partitions:
- name: default
  nodesortpolicy: {type: binpacking, resourceweights: {vcore: 2, memory: 0.5}}
  preemption: {enabled: true, quotapreemptionenabled: true}
  placementrules:
  - {name: provided, filter: {type: deny, users: ["^bot-.*$"], groups: [ops, ml]}}
  - {name: tag, value: namespace, create: true, parent: {name: fixed, value: root.teams}}
  - {name: user, create: true}
  queues:
  - name: root
    submitacl: "ann,raj ml"
    adminacl: "*"
    queues:
    - name: teams
      parent: true
      childtemplate: {maxapplications: 2, resources: {max: &small {vcore: 4, memory: 8Gi}}}
    - name: ml
      maxapplications: 9
      properties: {application.sort.policy: fair, priority.offset: "-3", preemption.delay: 10s}
      resources: {guaranteed: *small, max: {vcore: 8, memory: 16G, nvidia.com/gpu: 2}}
      limits:
      - {users: [ann], groups: [ml], maxresources: {vcore: 2}}
      - {users: ["*"], maxapplications: 1}
