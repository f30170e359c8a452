# YUNIKORN-516. While three gangs exchange placeholders for real tasks, two threads take the same
# locks in opposite orders, and nothing is scheduled again.
# Every task must run, the ones beyond each gang's minimum included.
steps:
  - {at: 0s, addNode: {name: node, count: 4, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: small, gang: {groups: [{name: tg1, minMember: 2, minResource: {cpu: 1}}]}}}
  - {at: 0s, addApp: {id: medium, gang: {groups: [{name: tg1, minMember: 2, minResource: {cpu: 1}}]}}}
  - {at: 0s, addApp: {id: large, gang: {groups: [{name: tg1, minMember: 3, minResource: {cpu: 1}}]}}}
  - {at: 0s, expect: {apps: {small: {placeholders: 2}, medium: {placeholders: 2}, large: {placeholders: 3}}}}
  - {at: 1s, addAsk: {app: small, name: task, count: 2, taskGroup: tg1, request: {cpu: 1}, runFor: 30s}}
  - {at: 1s, addAsk: {app: medium, name: task, count: 4, taskGroup: tg1, request: {cpu: 1}, runFor: 30s}}
  - {at: 1s, addAsk: {app: large, name: task, count: 10, taskGroup: tg1, request: {cpu: 1}, runFor: 30s}}
  - at: 1s
    expect:
      apps:
        small: {running: 2, placeholders: 0}
        medium: {running: 4, placeholders: 0}
        large: {running: 10, placeholders: 0}
  - at: 61s
    expect:
      apps: {small: {state: Completed}, medium: {state: Completed}, large: {state: Completed}}
      queues: {root: {cpu: 0}}
