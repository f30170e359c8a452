# A timeout that counts time spent in line fails gangs merely because the cluster is busy.
# It must start only when no gang ranks above and one member fits.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: busy}}
  - {at: 0s, addAsk: {app: busy, name: task, request: {cpu: 2}, runFor: 100s}}
  - at: 1s
    addApp:
      id: first
      gang: &too-large {style: hard, timeout: 60s, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}
  - {at: 2s, addApp: {id: second, gang: *too-large}}
  - {at: 159s, expect: {apps: {first: {state: Accepted}, second: {state: Accepted}}}}
  - {at: 160s, expect: {apps: {first: {state: Failed}, second: {state: Accepted}}}}
  - {at: 219s, expect: {apps: {second: {state: Accepted}}}}
  - {at: 220s, expect: {apps: {second: {state: Failed}}}}
