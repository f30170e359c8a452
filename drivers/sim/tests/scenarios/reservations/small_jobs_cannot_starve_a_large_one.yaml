# If a job that does not fit is merely skipped, each freed GPU goes to a smaller, less important
# job for ever (Volcano 748). The large job must start when the work that was there before it ends,
# and only work that is known to end by then may use the gaps.
steps:
  - {at: 0s, addNode: {name: n1, capacity: {nvidia.com/gpu: 8}}}
  - {at: 0s, addApp: {id: small}}
  - {at: 0s, addAsk: {app: small, name: old-1, request: &gpu {nvidia.com/gpu: 1}, runFor: 10s, estimate: 10s}}
  - {at: 0s, addAsk: {app: small, name: old-2, request: *gpu, runFor: 20s, estimate: 20s}}
  - {at: 0s, addAsk: {app: small, name: old-3, request: *gpu, runFor: 30s, estimate: 30s}}
  - {at: 0s, addAsk: {app: small, name: old-4, request: *gpu, runFor: 40s, estimate: 40s}}
  - {at: 0s, addAsk: {app: small, name: old-5, request: *gpu, runFor: 50s, estimate: 50s}}
  - {at: 0s, addAsk: {app: small, name: old-6, request: *gpu, runFor: 60s, estimate: 60s}}
  - {at: 0s, addAsk: {app: small, name: old-7, request: *gpu, runFor: 70s, estimate: 70s}}
  - {at: 0s, addAsk: {app: small, name: old-8, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 1s, addApp: {id: large}}
  - {at: 1s, addAsk: {app: large, name: all, request: {nvidia.com/gpu: 8}, priority: 10, mayPreempt: false, runFor: 20s}}
  - {at: 10s, addAsk: {app: small, name: new-1, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 20s, addAsk: {app: small, name: new-2, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 30s, addAsk: {app: small, name: new-3, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 35s, addAsk: {app: small, name: brief, request: *gpu, runFor: 45s, estimate: 45s}}
  - {at: 35s, expect: {asks: {small/brief: running, small/new-1: pending}}}
  - {at: 40s, addAsk: {app: small, name: new-4, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 50s, addAsk: {app: small, name: new-5, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 60s, addAsk: {app: small, name: new-6, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 70s, addAsk: {app: small, name: new-7, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 80s, addAsk: {app: small, name: new-8, request: *gpu, runFor: 80s, estimate: 80s}}
  - {at: 80s, expect: {asks: {large/all: n1}, apps: {small: {running: 0, pending: 8}}, preempted: 0}}
  - {at: 100s, expect: {apps: {small: {running: 8}}}}
