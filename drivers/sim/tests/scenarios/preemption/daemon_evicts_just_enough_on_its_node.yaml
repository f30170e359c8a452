# For a required node YuniKorn ignores the free room and evicts four tasks where one would do.
# One must go, at once, from any queue; and a full cluster must not stop that.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: work, properties: {preemption.policy: disabled}}
            - {name: system}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: job, queue: root.work}}
  - {at: 0s, addAsk: {app: job, name: task, count: 5, request: {cpu: 1}}}
  - {at: 1s, addApp: {id: daemons, queue: root.system}}
  - {at: 1s, addAsk: {app: daemons, name: large, request: {cpu: 4}, requiredNode: n1}}
  - {at: 1s, expect: {asks: {daemons/large: n1}, preempted: 1}}

  # Daemons are never victims, so the rest would not be enough for this one.
  - {at: 2s, addAsk: {app: daemons, name: too-large, request: {cpu: 5}, requiredNode: n1, priority: 10}}
  - {at: 1h, expect: {asks: {daemons/too-large: pending}, preempted: 1}}
