import assert from "node:assert/strict";
import { test } from "node:test";

import { card, shared, shows, tile, visit } from "./support.js";

const run = await shared(["s.yaml"], { "s.yaml": "steps: []" });

test("the dashboard of an empty cluster says what is absent", async (t) => {
  const page = await visit(t, run.dashboard);
  await shows(tile(page, "Nodes"), "Nodes 0");
  await shows(card(page, "Queues"), "root");
  await shows(card(page, "Apps"), "No app is running or waiting.");
  await shows(card(page, "Nodes"), "There are no nodes.");
  assert.doesNotMatch(await page.innerText("body"), /NaN|undefined|null|Infinity|Shadow|Domains/);
});

test("the report of an empty cluster says what is absent", async (t) => {
  const page = await visit(t, run.report);
  await shows(card(page, "Utilisation"), "There are no nodes.");
  await shows(card(page, "Left waiting"), "Nothing was left waiting.");
  assert.doesNotMatch(await page.innerText("body"), /NaN|inf/);
});
