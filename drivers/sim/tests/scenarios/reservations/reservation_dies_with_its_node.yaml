# A reservation must not pass to a new node of the same name, nor tie its holder to the old one
# (a variant of YARN-8459).
steps:
  - {at: 0s, addNode: {name: n1, capacity: {memory: 8Gi}}}
  - {at: 0s, addApp: {id: job}}
  - {at: 0s, addAsk: {app: job, name: resident, request: {memory: 6Gi}}}
  - {at: 0s, addAsk: {app: job, name: large, request: {memory: 4Gi}}}
  - {at: 5s, removeNode: n1}
  - {at: 5s, addNode: {name: n1, capacity: {memory: 2Gi}}}
  - {at: 5s, addApp: {id: other}}
  - {at: 5s, addAsk: {app: other, name: task, request: {memory: 2Gi}}}
  - {at: 5s, expect: {asks: {job/resident: gone, job/large: pending, other/task: n1}}}
  - {at: 6s, addNode: {name: n2, capacity: {memory: 4Gi}}}
  - {at: 6s, expect: {asks: {job/large: n2}}}
