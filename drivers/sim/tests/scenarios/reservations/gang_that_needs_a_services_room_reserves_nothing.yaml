# A task that outlives all others is not waited for, so the rest of the cluster stays in use.
steps:
  - {at: 0s, addNode: {name: n, count: 2, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: service}}
  - {at: 0s, addAsk: {app: service, name: task, request: {cpu: 1}}}
  - {at: 1h, addApp: {id: gang, gang: {style: hard, timeout: never, groups: [{name: w, minMember: 2, minResource: {cpu: 4}}]}}}
  - {at: 1h, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 4}}}
  - {at: 61m, addApp: {id: small}}
  - {at: 61m, addAsk: {app: small, name: task, count: 7, request: {cpu: 1}, runFor: 5m}}
  - {at: 61m, expect: {apps: {small: {running: 7}}}}
