# In YuniKorn an ask that lacks quota cannot reserve, so small asks keep a full queue full.
# The large ask must gather the quota as it frees up, while other queues carry on.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: capped, resources: {max: {vcore: 4}}}
            - {name: free}
steps:
  - {at: 0s, addNode: {name: node, count: 2, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: old, queue: root.capped}}
  - {at: 0s, addAsk: {app: old, name: short, count: 2, request: {cpu: 1}, runFor: 10s}}
  - {at: 0s, addAsk: {app: old, name: long, count: 2, request: {cpu: 1}, runFor: 20s}}
  - {at: 1s, addApp: {id: large, queue: root.capped}}
  - {at: 1s, addAsk: {app: large, name: all, request: {cpu: 4}}}
  - {at: 2s, addApp: {id: small, queue: root.capped}}
  - {at: 2s, addAsk: {app: small, name: task, count: 8, request: {cpu: 1}, runFor: 15s}}
  - {at: 10s, addApp: {id: elsewhere, queue: root.free}}
  - {at: 10s, addAsk: {app: elsewhere, name: task, count: 8, request: {cpu: 1}}}
  - {at: 10s, expect: {apps: {small: {running: 0}, elsewhere: {running: 8}}}}
  - {at: 20s, expect: {asks: {large/all: running}}}
