# Tasks that were running before a restart must be kept, even above a limit that has been lowered
# since (YUNIKORN-2642). New work waits until usage is under it.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: q, resources: {max: {vcore: 4}}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: old, queue: root.q, recovered: true}}
  - {at: 0s, addAsk: {app: old, name: short, request: {cpu: 3}, boundTo: n1, runFor: 10s}}
  - {at: 0s, addAsk: {app: old, name: long, request: {cpu: 3}, boundTo: n1}}
  - {at: 0s, addAsk: {app: old, name: new, request: {cpu: 1}}}
  - {at: 9s, expect: {apps: {old: {running: 2, pending: 1}}, queues: {root.q: {cpu: 6}}}}
  - {at: 10s, expect: {asks: {old/new: n1}, preempted: 0}}
