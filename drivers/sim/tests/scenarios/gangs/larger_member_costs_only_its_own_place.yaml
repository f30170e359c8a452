# In YuniKorn one oversized task discards every placeholder of its group.
# The other members must keep their places, although other work waits for that room.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 3}}}
  - {at: 0s, addApp: {id: gang, gang: {groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}}}
  - {at: 1s, addAsk: {app: gang, name: large, taskGroup: w, request: {cpu: 2}}}
  - {at: 1s, addApp: {id: other}}
  - {at: 1s, addAsk: {app: other, name: task, count: 3, request: {cpu: 1}}}
  - {at: 1s, expect: {apps: {gang: {pending: 1, placeholders: 2}, other: {running: 1}}}}
  - {at: 5s, addAsk: {app: gang, name: exact, count: 2, taskGroup: w, request: {cpu: 1}}}
  - {at: 5s, expect: {asks: {gang/exact-0: n1, gang/exact-1: n1, gang/large: pending}}}
