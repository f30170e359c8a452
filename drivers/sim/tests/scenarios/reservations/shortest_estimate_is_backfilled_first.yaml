# Reserved room must be lent only to work whose estimate ends before the holder can start, and the
# shortest goes first.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: old}}
  - {at: 0s, addAsk: {app: old, name: task, request: {cpu: 3}, runFor: 100s, estimate: 100s}}
  - {at: 1s, addApp: {id: large}}
  - {at: 1s, addAsk: {app: large, name: task, request: {cpu: 4}}}
  - {at: 10s, addApp: {id: small}}
  - {at: 10s, addAsk: {app: small, name: unknown, request: {cpu: 1}, runFor: 1s}}
  - {at: 10s, addAsk: {app: small, name: too-long, request: {cpu: 1}, runFor: 91s, estimate: 91s}}
  - {at: 10s, addAsk: {app: small, name: medium, request: {cpu: 1}, runFor: 50s, estimate: 50s}}
  - {at: 10s, addAsk: {app: small, name: short, request: {cpu: 1}, runFor: 20s, estimate: 20s}}
  - {at: 10s, expect: {asks: {small/short: n1}}}
  - {at: 30s, expect: {asks: {small/medium: n1}}}
  - {at: 99s, expect: {asks: {small/unknown: pending, small/too-long: pending}}}
  - {at: 100s, expect: {asks: {large/task: n1}}}
