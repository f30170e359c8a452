# A gang that is deleted before any task runs either stays Accepted for ever (YUNIKORN-1337), or
# completes while it still has placeholders (YUNIKORN-1205). It must live exactly as long as they do.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 2}}}
  - at: 0s
    addApp:
      id: gang
      recovered: true
      gang: {timeout: never, groups: [{name: w, minMember: 3, minResource: {cpu: 1}}]}
  - {at: 0s, addAsk: {app: gang, name: p, count: 2, taskGroup: w, request: {cpu: 1}, placeholder: true, boundTo: n1}}
  - {at: 5s, removeAsk: {app: gang, name: placeholder-w-0}} # the one that waits
  - {at: 9s, expect: {apps: {gang: {state: Accepted, placeholders: 2}}}}
  - {at: 10s, removeAsk: {app: gang, name: p-0}}
  - {at: 10s, removeAsk: {app: gang, name: p-1}}
  - {at: 10s, expect: {apps: {gang: {state: Completing}}, nodes: {n1: {cpu: 0}}}}
  - {at: 40s, expect: {apps: {gang: {state: Completed}}}}
