# In YuniKorn a reservation closes the whole node. Room that will be spare when the holder starts must
# stay open, even to work that runs for ever.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: old}}
  - {at: 0s, addAsk: {app: old, name: task, request: {cpu: 4}, runFor: 100s, estimate: 100s}}
  - {at: 1s, addApp: {id: large}}
  - {at: 1s, addAsk: {app: large, name: task, request: {cpu: 6}}}
  - {at: 10s, addApp: {id: small}}
  - {at: 10s, addAsk: {app: small, name: task, count: 4, request: {cpu: 1}}}
  - {at: 10s, expect: {apps: {small: {running: 2, pending: 2}}}}
  - {at: 100s, expect: {asks: {large/task: n1}}}
