# YARN-8459. A node is reserved for an app just as that app is removed. Nobody cancels the
# reservation, and the node is never offered to anyone again.
# The reservation must end with the app, and the room must go to others at once.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {memory: 8Gi}}}
  - {at: 0s, addApp: {id: resident}}
  - {at: 0s, addAsk: {app: resident, name: task, request: {memory: 6Gi}, runFor: 10s}}
  - {at: 0s, addApp: {id: doomed}}
  - {at: 0s, addAsk: {app: doomed, name: large, request: {memory: 4Gi}}}

  # By now the free 2Gi are reserved, so a small ask waits although it fits.
  - {at: 3s, addApp: {id: other}}
  - {at: 3s, addAsk: {app: other, name: early, request: {memory: 1Gi}, runFor: 1s}}
  - {at: 3s, expect: {asks: {doomed/large: pending, other/early: pending}}}
  - {at: 4s, removeApp: doomed}
  - {at: 4s, expect: {asks: {doomed/large: gone, other/early: n1}}}
  - {at: 10s, addAsk: {app: other, name: whole-node, request: {memory: 8Gi}}}
  - {at: 10s, expect: {asks: {other/whole-node: n1}}}
