# In YuniKorn a node stays reserved for as long as its holder waits. After ten minutes without
# progress the room must be opened, and the holder must gather it again once tasks there end.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: old}}
  - {at: 0s, addAsk: {app: old, name: task, request: {cpu: 2}, runFor: 20m}}
  - {at: 0s, addApp: {id: large}}
  - {at: 0s, addAsk: {app: large, name: task, request: {cpu: 4}}}
  - {at: 10s, addApp: {id: small}}
  - {at: 10s, addAsk: {app: small, name: task, count: 8, request: {cpu: 1}, runFor: 15m}}
  - {at: 10m1s, expect: {apps: {small: {running: 0}}}}
  - {at: 10m2s, expect: {apps: {small: {running: 2}}}}
  - {at: 20m, expect: {apps: {small: {running: 2}}}}
  - {at: 25m2s, expect: {asks: {large/task: n1}}}
