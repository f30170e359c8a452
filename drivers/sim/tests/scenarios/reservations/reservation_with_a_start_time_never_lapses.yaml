# While estimates say when the holder will start, waiting is not a lack of progress.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: old}}
  - {at: 0s, addAsk: {app: old, name: task, request: {cpu: 2}, runFor: 1h, estimate: 1h}}
  - {at: 0s, addApp: {id: large}}
  - {at: 0s, addAsk: {app: large, name: task, request: {cpu: 4}}}
  - {at: 10s, addApp: {id: small}}
  - {at: 10s, addAsk: {app: small, name: task, request: {cpu: 1}}}
  - {at: 59m, expect: {asks: {small/task: pending}}}
  - {at: 1h, expect: {asks: {large/task: n1}}}
