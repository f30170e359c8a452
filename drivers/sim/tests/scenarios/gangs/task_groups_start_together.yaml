# A driver that starts without room for its executors only wastes its own room.
# No group may get a placeholder until all groups fit, each on the nodes that it selects.
steps:
  - {at: 0s, addNode: {name: plain, capacity: {cpu: 8}, labels: {pool: plain}}}
  - {at: 0s, addNode: {name: fast-0, capacity: {cpu: 4}, labels: {pool: fast}}}
  - at: 0s
    addApp:
      id: spark
      gang:
        groups:
          - {name: driver, minMember: 1, minResource: {cpu: 1}, nodeSelector: {pool: plain}}
          - {name: executor, minMember: 2, minResource: {cpu: 3}, nodeSelector: {pool: fast}}
  - {at: 0s, addAsk: {app: spark, name: driver, taskGroup: driver, request: {cpu: 1}}}
  - {at: 9s, expect: {asks: {spark/driver: pending}, queues: {root: {cpu: 0}}}}
  - {at: 10s, addNode: {name: fast-1, capacity: {cpu: 4}, labels: {pool: fast}}}
  - at: 10s
    expect:
      asks: {spark/driver: plain}
      apps: {spark: {placeholders: 2}}
      nodes: {fast-0: {cpu: 3}, fast-1: {cpu: 3}}
