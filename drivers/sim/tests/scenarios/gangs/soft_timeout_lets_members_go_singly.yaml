# A soft gang that cannot start whole must start nothing before its timeout, and what fits after it.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 2}}}
  - at: 0s
    addApp:
      id: gang
      gang: {style: soft, timeout: 60s, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}
  - {at: 0s, addAsk: {app: gang, name: w, count: 3, taskGroup: w, request: {cpu: 1}, runFor: 10s}}
  - {at: 59s, expect: {apps: {gang: {running: 0, pending: 3, placeholders: 0}}}}
  - {at: 60s, expect: {apps: {gang: {state: Running, running: 2, pending: 1}}}}
  - {at: 110s, expect: {apps: {gang: {state: Completed}}}}
