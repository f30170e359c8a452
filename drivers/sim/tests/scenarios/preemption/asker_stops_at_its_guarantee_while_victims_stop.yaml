# In YuniKorn asks that wait for slow victims do not count as usage, so a queue evicts past its
# guarantee. It must take just that, and the freed room must go to it and not to the resubmitted victims.
queues:
  partitions:
    - name: default
      queues:
        - name: root
          submitacl: "*"
          queues:
            - {name: a, resources: {guaranteed: {vcore: 4}}}
            - {name: b, resources: {guaranteed: {vcore: 6}}}
steps:
  - {at: 0s, addNode: {name: node, count: 12, capacity: {cpu: 1}}}
  - {at: 0s, addApp: {id: a, queue: root.a}}
  - {at: 0s, addAsk: {app: a, name: task, count: 12, request: {cpu: 1}, stopsIn: 20s, resubmit: true}}
  - {at: 1s, addApp: {id: b, queue: root.b}}
  - {at: 1s, addAsk: {app: b, name: task, count: 8, request: {cpu: 1}, resubmit: true}}
  - {at: 50s, expect: {apps: {a: {running: 12}, b: {running: 0}}}}
  - {at: 51s, expect: {apps: {a: {running: 6}, b: {running: 6}}, preempted: 6}}
  - {at: 1h, expect: {apps: {a: {running: 6}, b: {running: 6}}, preempted: 6}}
