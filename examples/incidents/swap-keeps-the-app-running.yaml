# YUNIKORN-1900. Between giving up its only placeholder and starting the real task, an app looks
# empty. It is completed 30 seconds later, and the task's room is never returned.
# The app must run for as long as its task does, and the node must then be free.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: job, gang: {groups: [{name: w, minMember: 1, minResource: {cpu: 1}}]}}}
  - {at: 0s, expect: {apps: {job: {placeholders: 1}}, nodes: {n1: {cpu: 1}}}}
  - {at: 1s, addAsk: {app: job, name: task, taskGroup: w, request: {cpu: 1}, runFor: 59s}}
  - {at: 2s, expect: {apps: {job: {state: Running, running: 1, placeholders: 0}}}}
  - {at: 32s, expect: {apps: {job: {state: Running, running: 1}}}}
  - {at: 59s, expect: {apps: {job: {state: Running, running: 1}}, nodes: {n1: {cpu: 1}}}}
  - {at: 60s, expect: {apps: {job: {state: Completing}}, nodes: {n1: {cpu: 0}}}}
  - {at: 61s, addApp: {id: next}}
  - {at: 61s, addAsk: {app: next, name: whole-node, request: {cpu: 4}}}
  - {at: 61s, expect: {asks: {next/whole-node: n1}}}
  - {at: 90s, expect: {apps: {job: {state: Completed}}}}
