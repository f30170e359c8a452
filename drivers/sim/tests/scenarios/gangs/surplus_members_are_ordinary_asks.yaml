# Members beyond the minimum have no placeholder. They must take what room there is, one by one,
# and must not hold up the gang.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: gang, gang: {groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}}}
  - {at: 0s, addAsk: {app: gang, name: w, count: 6, taskGroup: w, request: {cpu: 1}, runFor: 10s}}
  - {at: 0s, expect: {apps: {gang: {running: 4, pending: 2, placeholders: 0}}}}
  - {at: 10s, expect: {apps: {gang: {running: 2, pending: 0, placeholders: 0}}}}
