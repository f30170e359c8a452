# A task may select other nodes than its placeholder did. It must start on one of those, and the
# placeholder's room must be freed in the same step.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: gang, gang: {groups: [{name: w, minMember: 1, minResource: {cpu: 2}}]}}}
  - {at: 1s, addAsk: {app: gang, name: real, taskGroup: w, request: {cpu: 2}, nodeSelector: {disk: ssd}}}
  - {at: 1s, expect: {apps: {gang: {pending: 1, placeholders: 1}}}}
  - {at: 2s, addNode: {name: n2, capacity: {cpu: 2}, labels: {disk: ssd}}}
  - {at: 2s, expect: {asks: {gang/real: n2}, nodes: {n1: {cpu: 0}}, queues: {root: {cpu: 2}}}}
