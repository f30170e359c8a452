# An urgent task may displace a strictly lower priority in its own queue, but only where the queue
# allows that. The victim must not come back for the room.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: plain, resources: {max: {vcore: 2}}}
            - {name: ranked, resources: {max: {vcore: 2}}, properties: {preemption.withinqueue: enabled}}
steps:
  - {at: 0s, addNode: {name: n1, capacity: {cpu: 8}}}
  - {at: 0s, addApp: {id: plain, queue: root.plain}}
  - {at: 0s, addAsk: {app: plain, name: low, count: 2, request: {cpu: 1}}}
  - {at: 0s, addApp: {id: old, queue: root.ranked}}
  - {at: 0s, addAsk: {app: old, name: low, request: {cpu: 1}, resubmit: true}}
  - {at: 0s, addAsk: {app: old, name: equal, request: {cpu: 1}, priority: 10}}
  - {at: 1s, addApp: {id: waits, queue: root.plain}}
  - {at: 1s, addAsk: {app: waits, name: urgent, request: {cpu: 1}, priority: 10}}
  - {at: 1s, addApp: {id: evicts, queue: root.ranked}}
  - {at: 1s, addAsk: {app: evicts, name: urgent, count: 2, request: {cpu: 1}, priority: 10}}
  - {at: 30s, expect: {preempted: 0}}
  - {at: 31s, expect: {apps: {evicts: {running: 1}}, asks: {old/low: gone}}}
  - {at: 1h, expect: {asks: {old/equal: n1, waits/urgent: pending}, preempted: 1}}
