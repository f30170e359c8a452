# A gang that has started but brings fewer tasks than it declared must give the spare room back at
# its timeout. Even a hard one does not fail for that.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 3}}}
  - at: 0s
    addApp:
      id: gang
      gang: {style: hard, timeout: 60s, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}
  - {at: 1s, addAsk: {app: gang, name: only, taskGroup: w, request: {cpu: 1}}}
  - {at: 1s, addApp: {id: other}}
  - {at: 1s, addAsk: {app: other, name: task, request: {cpu: 2}}}
  - {at: 59s, expect: {apps: {gang: {running: 1, placeholders: 2}, other: {running: 0}}}}
  - {at: 60s, expect: {apps: {gang: {state: Running, running: 1, placeholders: 0}, other: {running: 1}}}}
