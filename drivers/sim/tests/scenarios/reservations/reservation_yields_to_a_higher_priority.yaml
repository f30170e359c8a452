# Room that is gathered for one ask must go to a more important one that arrives later.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: old}}
  - {at: 0s, addAsk: {app: old, name: task, request: {cpu: 2}, runFor: 100s}}
  - {at: 1s, addApp: {id: large}}
  - {at: 1s, addAsk: {app: large, name: task, request: {cpu: 4}}}
  - {at: 10s, addApp: {id: late}}
  - {at: 10s, addAsk: {app: late, name: equal, request: {cpu: 2}}}
  - {at: 10s, expect: {asks: {late/equal: pending}}}
  - {at: 11s, addAsk: {app: late, name: urgent, request: {cpu: 2}, priority: 10, runFor: 10s}}
  - {at: 11s, expect: {asks: {late/urgent: n1}}}
  - {at: 21s, expect: {asks: {late/equal: pending}}}
  - {at: 100s, expect: {asks: {large/task: n1}}}
