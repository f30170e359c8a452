# Recovered placeholders do not prove that their gang was whole (YUNIKORN-1197). No task must start
# until the missing one is placed, and the recovered ones must not be made a second time.
steps:
  - {at: 60s, addNode: {name: n1, capacity: {cpu: 2}}}
  - at: 60s
    addApp:
      id: gang
      recovered: true
      created: 0s
      gang: {style: hard, timeout: 100s, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}
  - {at: 60s, addAsk: {app: gang, name: p, count: 2, taskGroup: w, request: {cpu: 1}, placeholder: true, boundTo: n1}}
  - {at: 60s, addAsk: {app: gang, name: w, count: 3, taskGroup: w, request: {cpu: 1}}}
  - {at: 89s, expect: {apps: {gang: {running: 0, placeholders: 2}}}}
  - {at: 90s, addNode: {name: n2, capacity: {cpu: 4}}}
  - {at: 90s, expect: {apps: {gang: {running: 3, placeholders: 0}}, queues: {root: {cpu: 3}}}}
  - {at: 101s, expect: {apps: {gang: {state: Running, running: 3}}}}
