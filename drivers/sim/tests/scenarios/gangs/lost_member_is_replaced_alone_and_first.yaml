# One lost member of a running gang needs no others, and goes before older and more urgent work.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: other}}
  - {at: 0s, addApp: {id: gang, gang: {style: hard, timeout: never, groups: [{name: w, minMember: 2, minResource: {cpu: 1}}]}}}
  - {at: 0s, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 1}}}
  - {at: 1s, addAsk: {app: other, name: task, request: {cpu: 1}, priority: 5}}
  - {at: 1m, removeAsk: {app: gang, name: w-0}}
  - {at: 1m, addAsk: {app: gang, name: again, taskGroup: w, request: {cpu: 1}}}
  - {at: 1m, expect: {asks: {gang/again: n1, other/task: pending}}}
