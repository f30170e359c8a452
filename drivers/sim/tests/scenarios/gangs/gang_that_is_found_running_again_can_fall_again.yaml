# A gang gathers again, and one of its members is then found running. Once that is lost too, the next
# member does not start alone.
steps:
  - {at: 0s, addNode: {name: n, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: gang, gang: {style: hard, timeout: never, groups: [{name: w, minMember: 2, minResource: {cpu: 1}}]}}}
  - {at: 0s, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 1}}}
  - {at: 1s, removeAsk: {app: gang, name: w-0}}
  - {at: 1s, removeAsk: {app: gang, name: w-1}}
  - {at: 1s, addForeign: {node: n, name: other, request: {cpu: 1}}}
  - {at: 1s, addAsk: {app: gang, name: waits, taskGroup: w, request: {cpu: 1}}}
  - {at: 2s, addAsk: {app: gang, name: found, taskGroup: w, request: {cpu: 1}, boundTo: n}}
  - {at: 3s, removeAsk: {app: gang, name: waits}}
  - {at: 3s, removeAsk: {app: gang, name: found}}
  - {at: 4s, addAsk: {app: gang, name: next, taskGroup: w, request: {cpu: 1}}}
  - {at: 5s, expect: {apps: {gang: {running: 0, pending: 1}}}}
  - {at: 6s, removeForeign: {node: n, name: other}}
  - {at: 6s, expect: {apps: {gang: {running: 1, placeholders: 1}}}}
