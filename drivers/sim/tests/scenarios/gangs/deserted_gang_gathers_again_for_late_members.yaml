# A gang whose placeholder is removed before any member has come is given up. Members that come after
# all must still start together or not at all.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 1}}}
  - at: 0s
    addApp:
      id: train
      gang: {style: hard, groups: [{name: w, minMember: 2, minResource: {cpu: 1}}]}
  - {at: 1s, removeAsk: {app: train, name: placeholder-w-0}}
  - {at: 1s, expect: {apps: {train: {state: Completing}}}}
  - {at: 5s, addAsk: {app: train, name: w, count: 2, request: {cpu: 1}, taskGroup: w}}
  - {at: 40s, expect: {apps: {train: {running: 0, pending: 2, placeholders: 0}}}}
  - {at: 50s, addNode: {name: n2, capacity: {cpu: 1}}}
  - {at: 50s, expect: {apps: {train: {state: Running, running: 2, pending: 0, placeholders: 0}}}}
