// A cut of root.batch from 32 cores to 8 shows as its loss, however the loss comes about.

import assert from "node:assert/strict";
import { test } from "node:test";

import { simulate } from "./simulation.js";
import { assertAccessible, assertFitsAPhone, card, shows, visit } from "./support.js";

/** @param {number} batch @param {number} ml */
const queues = (batch, ml) => ({
  partitions: [
    {
      name: "default",
      queues: [
        {
          name: "root",
          submitacl: "*",
          queues: Object.entries({ batch, ml }).map(([name, vcore]) => ({
            name,
            resources: { max: { vcore } },
          })),
        },
      ],
    },
  ],
});

/** @param {string} id @param {string} queue @param {object} ask @param {object} [gang] */
const app = (id, queue, ask, gang) => [
  { at: 0, addApp: { id, queue, gang } },
  { at: 0, addAsk: { app: id, name: "t", runFor: "1h", ...ask } },
];
const many = { count: 128, request: { cpu: 1 } };
const gang = { groups: [{ name: "w", minMember: 4, minResource: { cpu: 4 } }] };

const workloads = {
  "mean turnaround from 4h00m to 16h00m": [
    ...app("etl", "root.batch", many),
    ...app("fit", "root.ml", many),
  ],
  "apps rejected from 0 to 1": app(
    "gang",
    "root.batch",
    { count: 4, taskGroup: "w", request: { cpu: 4 } },
    gang,
  ),
  "apps never started from 0 to 1": app("wide", "root.batch", { request: { cpu: 16 } }),
};

for (const [loss, steps] of Object.entries(workloads)) {
  test(`the report opens with the loser: ${loss}`, async (t) => {
    const nodes = { at: 0, addNode: { name: "n", count: 4, capacity: { cpu: 16 } } };
    const files = { s: { steps: [nodes, ...steps] }, now: queues(32, 32), planned: queues(8, 56) };
    const run = await simulate(["s", "--queues", "now", "--queues", "planned"], files);
    t.after(run.stop);
    const page = await visit(t, run.report);
    await shows(page.getByRole("region").first(), `Losers: root.batch (${loss}`);
    await shows(card(page, "Effect on queues").locator("tbody tr").first(), "root.batch");
    await assertFitsAPhone(page);
    await assertAccessible(page);
    for (const cell of await page.locator(".changes td.bad, .reason").all()) {
      const box = await cell.boundingBox();
      assert(box && box.x + box.width <= 360, await cell.innerText());
    }
  });
}
