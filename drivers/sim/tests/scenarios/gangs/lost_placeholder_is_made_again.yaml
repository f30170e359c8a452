# In YuniKorn a placeholder that goes with its node leaves the gang short until the timeout.
# It must be made again as soon as there is room.
steps:
  - {at: 0s, addNode: {name: node, count: 2, capacity: {cpu: 2}}}
  - {at: 0s, addApp: {id: gang, gang: {groups: [{name: w, minMember: 2, minResource: {cpu: 2}}]}}}
  - {at: 5s, removeNode: node-1}
  - {at: 5s, expect: {apps: {gang: {placeholders: 1}}}}
  - {at: 10s, addNode: {name: spare, capacity: {cpu: 2}}}
  - {at: 10s, expect: {apps: {gang: {placeholders: 2}}, nodes: {spare: {cpu: 2}}}}
  - {at: 11s, addAsk: {app: gang, name: w, count: 2, taskGroup: w, request: {cpu: 2}}}
  - {at: 11s, expect: {apps: {gang: {running: 2, placeholders: 0}}}}
