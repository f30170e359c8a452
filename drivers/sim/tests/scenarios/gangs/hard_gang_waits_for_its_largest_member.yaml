# The real members decide. One is larger than described, so none starts until all can.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 3}}}
  - {at: 0s, addApp: {id: gang, gang: {style: hard, timeout: never, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}}}
  - {at: 0s, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: gang, name: head, taskGroup: w, request: {cpu: 2}}}
  - {at: 1m, expect: {apps: {gang: {running: 0}}}}
  - {at: 2m, addNode: {name: n2, capacity: {cpu: 1}}}
  - {at: 2m, expect: {apps: {gang: {running: 3}}}}
