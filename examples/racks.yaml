# Racks of 2, 6 and 4 nodes. A gang takes the tightest rack that holds it.
steps:
  - {at: 0s, addNode: {name: small, count: 2, capacity: {nvidia.com/gpu: 8}, labels: {block: b1, rack: small}}}
  - {at: 0s, addNode: {name: large, count: 6, capacity: {nvidia.com/gpu: 8}, labels: {block: b1, rack: large}}}
  - {at: 0s, addNode: {name: medium, count: 4, capacity: {nvidia.com/gpu: 8}, labels: {block: b2, rack: medium}}}
  - at: 0s
    addApp:
      id: four
      gang:
        topology: &one-rack {levels: [block, rack], required: rack}
        groups: [{name: w, minMember: 4, minResource: {nvidia.com/gpu: 8}}]
  - {at: 0s, addAsk: {app: four, name: w, count: 4, request: {nvidia.com/gpu: 8}, taskGroup: w, runFor: 1h}}
  - {at: 1s, expect: {nodes: {medium-0: {nvidia.com/gpu: 8}, medium-3: {nvidia.com/gpu: 8}}}}
  - at: 10s
    addApp:
      id: six
      gang:
        topology: *one-rack
        groups: [{name: w, minMember: 6, minResource: {nvidia.com/gpu: 8}}]
  - {at: 10s, addAsk: {app: six, name: w, count: 6, request: {nvidia.com/gpu: 8}, taskGroup: w, runFor: 1h}}
  - {at: 11s, expect: {apps: {six: {running: 6}}, nodes: {small-0: {nvidia.com/gpu: 0}}}}
