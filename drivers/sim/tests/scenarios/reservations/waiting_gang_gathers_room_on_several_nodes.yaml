# A gang starts in one step, so it needs all its room free at once. It must gather that room as tasks
# end, or a stream of small asks would never leave it enough.
steps:
  - {at: 0s, addNode: {name: node, count: 2, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: old}}
  - {at: 0s, addAsk: {app: old, name: short, count: 2, request: {cpu: 1}, runFor: 10s}}
  - {at: 0s, addAsk: {app: old, name: long, count: 2, request: {cpu: 1}, runFor: 20s}}
  - {at: 1s, addApp: {id: gang, gang: {groups: [{name: w, minMember: 2, minResource: {cpu: 2}}]}}}
  - {at: 1s, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 2}, runFor: 10s}}
  - {at: 2s, addApp: {id: small}}
  - {at: 2s, addAsk: {app: small, name: task, count: 8, request: {cpu: 1}, runFor: 15s}}
  - {at: 10s, expect: {apps: {gang: {placeholders: 0, running: 0}, small: {running: 0}}}}
  - {at: 20s, expect: {apps: {gang: {running: 2}}}}
  - {at: 30s, expect: {apps: {small: {running: 4}}}}
