# The apps of a removed queue must go on getting room, within the maximum that it had.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: old, resources: {max: {vcore: 2}}}
            - {name: default}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: first, queue: root.old}}
  - {at: 0s, addAsk: {app: first, name: early, request: {cpu: 1}, runFor: 10s}}
  - at: 1s
    reload:
      partitions:
        - name: default
          queues:
            - name: root
              submitacl: "*"
              queues:
                - {name: default}
  - {at: 2s, addAsk: {app: first, name: late, count: 2, request: {cpu: 1}, runFor: 10s}}
  - {at: 2s, addApp: {id: second, queue: root.old}}
  - {at: 2s, expect: {apps: {first: {queue: root.old, running: 2, pending: 1}, second: {queue: root.default}}}}
  - {at: 50s, expect: {apps: {first: {state: Completed}}}}
