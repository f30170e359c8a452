# YUNIKORN-3084. Asks of equal priority and age cannot be told apart in a sorted list, so the
# cancelled one stays there and is scheduled later.
# Only the ask that is still wanted must get room.
steps:
  - {at: 0s, addApp: {id: job}}
  - {at: 0s, addAsk: {app: job, name: kept, request: {cpu: 1}}}
  - {at: 0s, addAsk: {app: job, name: cancelled, request: {cpu: 1}}}
  - {at: 1s, removeAsk: {app: job, name: cancelled}}
  - {at: 1s, expect: {apps: {job: {pending: 1}}}}
  - {at: 2s, addNode: {name: n1, capacity: {cpu: 4}}}
  - at: 2s
    expect:
      asks: {job/kept: n1, job/cancelled: gone}
      apps: {job: {state: Running, running: 1, pending: 0}}
      nodes: {n1: {cpu: 1}}
