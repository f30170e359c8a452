# An ask or a gang that the cluster could not hold even when empty must not withhold room.
steps:
  - {at: 0s, addNode: {name: node, count: 2, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: wide}}
  - {at: 0s, addAsk: {app: wide, name: task, request: {cpu: 5}, priority: 10}}
  - {at: 0s, addApp: {id: gang, gang: {groups: [{name: w, minMember: 3, minResource: {cpu: 3}}]}}}
  - {at: 10s, addApp: {id: small}}
  - {at: 10s, addAsk: {app: small, name: task, count: 8, request: {cpu: 1}}}
  - {at: 10s, expect: {apps: {small: {running: 8}}}}
