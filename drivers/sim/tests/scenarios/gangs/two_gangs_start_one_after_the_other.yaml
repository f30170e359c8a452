# Elsewhere the members of two gangs are placed in turn, until each holds half of the room and
# neither can start (scheduler-plugins 117). One must start whole and the other after it.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: busy}}
  - {at: 0s, addAsk: {app: busy, name: task, request: {nvidia.com/gpu: 8}, runFor: 10s}}
  - at: 1s
    addApp:
      id: a
      gang: &six {timeout: never, groups: [{name: w, minMember: 6, minResource: {nvidia.com/gpu: 1}}]}
  - {at: 1s, addApp: {id: b, gang: *six}}
  - {at: 1s, addAsk: {app: a, name: x, count: 2, taskGroup: w, request: {nvidia.com/gpu: 1}, runFor: 30s}}
  - {at: 2s, addAsk: {app: b, name: x, count: 2, taskGroup: w, request: {nvidia.com/gpu: 1}, runFor: 30s}}
  - {at: 3s, addAsk: {app: a, name: y, count: 2, taskGroup: w, request: {nvidia.com/gpu: 1}, runFor: 30s}}
  - {at: 4s, addAsk: {app: b, name: y, count: 2, taskGroup: w, request: {nvidia.com/gpu: 1}, runFor: 30s}}
  - {at: 5s, addAsk: {app: a, name: z, count: 2, taskGroup: w, request: {nvidia.com/gpu: 1}, runFor: 30s}}
  - {at: 6s, addAsk: {app: b, name: z, count: 2, taskGroup: w, request: {nvidia.com/gpu: 1}, runFor: 30s}}
  - {at: 10s, expect: {apps: {a: {running: 6}, b: {running: 0, placeholders: 0}}}}
  - {at: 39s, expect: {apps: {a: {running: 6}, b: {running: 0, placeholders: 0}}}}
  - {at: 40s, expect: {apps: {a: {running: 0}, b: {running: 6}}}}
