# A daemon has one node to run on. It must start there although the node is cordoned and reserved,
# and must wait, without going elsewhere, for a node that does not exist yet.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: job}}
  - {at: 0s, addAsk: {app: job, name: resident, request: {cpu: 2}}}
  - {at: 0s, addAsk: {app: job, name: large, request: {cpu: 3}}}
  - {at: 5s, updateNode: {name: n1, schedulable: false}}
  - {at: 5s, addApp: {id: daemons}}
  - {at: 5s, addAsk: {app: daemons, name: one, request: {cpu: 1}, requiredNode: n1}}
  - {at: 5s, addAsk: {app: daemons, name: two, request: {cpu: 1}, requiredNode: n2}}
  - {at: 5s, expect: {asks: {daemons/one: n1, daemons/two: pending}, preempted: 0}}
  - {at: 9s, addNode: {name: n2, capacity: {cpu: 1}}}
  - {at: 9s, expect: {asks: {daemons/two: n2}}}
