# Three tasks ask for a cluster that holds two. The third starts when the others end.
# Change a number and run it again: a failed `expect` names its line.
steps:
  - {at: 0s, addNode: {name: node, count: 2, capacity: {cpu: 4, memory: 8Gi}}}
  - {at: 0s, addApp: {id: etl, queue: root.batch}}
  - {at: 0s, addAsk: {app: etl, name: task, count: 3, request: {cpu: 3, memory: 2Gi}, runFor: 1m}}
  - at: 0s
    expect:
      apps: {etl: {state: Running, running: 2, pending: 1}}
      nodes: {node-0: {cpu: 3}, node-1: {cpu: 3}}
  - {at: 1m, expect: {asks: {etl/task-0: gone, etl/task-1: gone, etl/task-2: running}}}
  - {at: 3m, expect: {apps: {etl: {state: Completed}}, queues: {root: {cpu: 0}}}}
