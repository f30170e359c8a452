# A queue that is removed and put back keeps its draining mark, and is deleted once it is empty
# (YUNIKORN-2527). It must refuse new apps only while it is left out.
queues: &both
  partitions:
    - name: default
      queues: [{name: root, submitacl: "*", queues: [{name: q}, {name: other}]}]
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: first, queue: root.q}}
  - {at: 0s, addAsk: {app: first, name: task, request: {cpu: 1}, runFor: 20s}}
  - at: 1s
    reload:
      partitions:
        - name: default
          queues:
            - name: root
              submitacl: "*"
              queues:
                - {name: other}
  - {at: 2s, addApp: {id: refused, queue: root.q}}
  - {at: 2s, expect: {apps: {refused: {state: Rejected}, first: {state: Running, running: 1}}}}
  - {at: 5s, reload: *both}
  - {at: 19s, expect: {apps: {first: {running: 1}}}}
  - {at: 90s, expect: {apps: {first: {state: Completed}}}}
  - {at: 120s, addApp: {id: later, queue: root.q}}
  - {at: 120s, addAsk: {app: later, name: task, request: {cpu: 1}}}
  - {at: 120s, expect: {apps: {later: {queue: root.q, running: 1}}}}
