// A small cluster whose every figure can be worked out by hand.

/** @param {number} max The most cpus that `root.ml` may hold. */
const queues = (max) => `
partitions:
  - name: default
    queues:
      - name: root
        submitacl: "*"
        queues:
          - {name: ml, resources: {guaranteed: {vcore: 2}, max: {vcore: ${max}}}}
          - {name: web, queues: [{name: shop}]}
`;

const sites = Array.from(
  { length: 9 },
  (_, n) => `
  - {at: 1s, addApp: {id: site-${n}, queue: root.web.shop, user: bob}}
  - {at: 1s, addAsk: {app: site-${n}, name: s, request: {cpu: 1}, nodeSelector: {for: web}}}`,
);

/** With a maximum of 8, `train` holds 6 cpus and `tune` waits for 4. */
const scenario = `
steps:
  - {at: 0s, addNode: {name: a, capacity: {cpu: 12, memory: 8Gi}, labels: {for: ml}}}
  - {at: 0s, addNode: {name: b, capacity: {cpu: 9}, labels: {for: web}}}
  - {at: 0s, addNode: {name: c, capacity: {cpu: 3}, schedulable: false}}
  - {at: 0s, addApp: {id: done, queue: root.ml}}
  - {at: 0s, addAsk: {app: done, name: x, request: {cpu: 1}, runFor: 1s}}${sites.join("")}
  - {at: 2s, addApp: {id: train, queue: root.ml, user: ann}}
  - {at: 2s, addAsk: {app: train, name: w, count: 2, request: {cpu: 3, memory: 3Gi}, nodeSelector: {for: ml}}}
  - {at: 1m, addApp: {id: tune, queue: root.ml, user: ann}}
  - {at: 1m, addAsk: {app: tune, name: t, request: {cpu: 4}}}
`;

export const files = { "s.yaml": scenario, "now.yaml": queues(8), "planned.yaml": queues(10) };
export const args = ["s.yaml", "--until", "61s", "--queues", "now.yaml"];
