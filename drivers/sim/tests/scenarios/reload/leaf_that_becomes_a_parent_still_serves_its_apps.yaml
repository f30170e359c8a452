# In YuniKorn the apps of a leaf that gains children keep their tasks but get no more.
# They must still be served, whether the engine takes the new file or keeps the old one.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: team}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 4}}}
  - {at: 0s, addApp: {id: job, queue: root.team}}
  - {at: 0s, addAsk: {app: job, name: before, request: {cpu: 1}}}
  - at: 1s
    reload:
      partitions:
        - name: default
          queues:
            - name: root
              submitacl: "*"
              queues:
                - {name: team, queues: [{name: child}]}
  - {at: 2s, addAsk: {app: job, name: after, request: {cpu: 1}}}
  - {at: 2s, expect: {apps: {job: {running: 2}}, queues: {root.team: {cpu: 2}}}}
