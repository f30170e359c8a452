# Where jobs take hours, a gang keeps what it has gathered for hours.
steps:
  - {at: 0s, addNode: {name: n, count: 2, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: jobs}}
  - {at: 0s, addAsk: {app: jobs, name: first, request: {cpu: 4}, runFor: 3h}}
  - {at: 2h, addAsk: {app: jobs, name: second, request: {cpu: 4}, runFor: 3h}}
  - {at: 121m, addApp: {id: gang, gang: {style: hard, timeout: never, groups: [{name: w, minMember: 2, minResource: {cpu: 4}}]}}}
  - {at: 121m, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 4}, runFor: 1h}}
  - {at: 122m, addApp: {id: later}}
  - {at: 122m, addAsk: {app: later, name: task, count: 9, request: {cpu: 4}, runFor: 3h}}
  - {at: 301m, expect: {apps: {gang: {running: 2}}}}
