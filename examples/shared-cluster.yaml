# A morning under queues.yaml: ad hoc work borrows an idle cluster, and a training gang takes back
# what its guarantee promises.
queues: queues.yaml
steps:
  - {at: 0s, addNode: {name: node, count: 4, capacity: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 4}}}
  - {at: 0s, addApp: {id: web, queue: root.services, user: deploy, groups: [platform]}}
  - {at: 0s, addAsk: {app: web, name: replica, count: 4, request: {cpu: 8, memory: 32Gi}}}

  # Raj may not submit to root.services, so he gets his own queue, up to its maximum.
  - {at: 1m, addApp: {id: sweep, queue: root.services, user: raj}}
  - at: 1m
    addAsk:
      app: sweep
      name: trial
      count: 30
      request: {cpu: 4, memory: 16Gi}
      runFor: 2h
      stopsIn: 10s
      resubmit: true
  - {at: 1m, expect: {apps: {sweep: {queue: root.adhoc.raj, running: 24, pending: 6}}}}

  - at: 10m
    addApp:
      id: train
      queue: root.ml.training
      user: ann
      groups: [ml]
      gang:
        style: hard
        groups: [{name: worker, minMember: 3, minResource: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 4}}]
  - at: 10m
    addAsk:
      app: train
      name: worker
      count: 3
      taskGroup: worker
      request: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 4}
      runFor: 1h
  - {at: 10m, expect: {apps: {train: {running: 0, placeholders: 0}}, preempted: 0}}

  # After 30s just enough trials are evicted, and 10s later the gang starts whole.
  - at: 10m40s
    expect:
      apps: {train: {running: 3}, sweep: {running: 12}, web: {running: 4}}
      preempted: 12

  # Ann's second GPU is over her limit, although the cluster has it free.
  - {at: 80m, addApp: {id: notebook, queue: root.ml.notebooks, user: ann, groups: [ml]}}
  - {at: 80m, addAsk: {app: notebook, name: kernel, count: 2, request: {nvidia.com/gpu: 1}}}
  - {at: 80m, expect: {apps: {notebook: {running: 1, pending: 1}, train: {state: Completed}}}}
