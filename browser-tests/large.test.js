// The pages are quick because what they load and draw has a bound. These tests hold that bound.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "node:test";

import { card, shared, shows, tile, visit } from "./support.js";

/** A million take a release build, and about 2 GB. */
const ASKS = Number(process.env.LONGSHORE_ASKS ?? 2000);

const apps = Array.from({ length: 1000 }, (_, n) => [
  { at: 0, addApp: { id: `app-${n}`, queue: `root.team-${n % 40}.q${n}` } },
  {
    at: 0,
    addAsk: { app: `app-${n}`, name: "w", count: ASKS / 1000, request: { cpu: n % 2 ? 3 : 5 } },
  },
]);
const nodes = { at: 0, addNode: { name: "node", count: 100_000, capacity: { cpu: 4 } } };
const run = await shared(["s.json", "--until", "1s"], {
  "s.json": { steps: [nodes, ...apps.flat()] },
});

test("the dashboard of 100,000 nodes loads and draws a bounded amount", async (t) => {
  const page = await visit(t, run.dashboard);
  await shows(tile(page, "Nodes"), "100,000");
  await shows(card(page, "Nodes"), "Each square is 100 nodes");
  await shows(card(page, "Apps"), "1–8 of 1,000");
  const { elements, bytes } = await page.evaluate(() => {
    const loads = /** @type {PerformanceResourceTiming[]} */ (
      performance.getEntriesByType("resource")
    );
    const sizes = new Map(loads.map((load) => [load.name, load.decodedBodySize]));
    return {
      elements: document.querySelectorAll("*").length,
      bytes: [...sizes.values()].reduce((a, b) => a + b),
    };
  });
  assert(elements < 2500 && bytes < 750_000, `${elements} elements, ${bytes} bytes`);
});

test("any one of 100,000 nodes can be reached", async (t) => {
  const page = await visit(t, run.dashboard);
  await page.getByRole("listbox").getByRole("option").last().click();
  await shows(page.getByRole("dialog"), "100 nodes", "1–10 of 100");
  await page.getByRole("button", { name: "Close" }).click();
  await page.getByLabel("Find a node").fill("node-54321");
  await page.keyboard.press("Enter");
  await shows(page.getByRole("dialog"), /node-54321 \d of 4/);
  await page.getByRole("button", { name: "Close" }).click();
  await page.getByLabel("List the nodes with free room").selectOption("cpu");
  await shows(page.getByRole("dialog"), /1–10 of \d+,\d{3}/);
});

test("a search that every ask matches shows one page", async (t) => {
  const page = await visit(t, `${run.dashboard}#search=w-`);
  await shows(card(page, "Apps"), `1–5 of ${ASKS.toLocaleString("en-US")}`);
});

test("a large tree of queues starts folded, and has pages", async (t) => {
  const queues = card(await visit(t, run.dashboard), "Queues");
  await shows(queues, "1–20 of 41");
  await queues.getByRole("button", { name: "Queues under root.team-0", exact: true }).click();
  await shows(queues, "1–20 of 66");
  await queues.getByRole("button", { name: "Next" }).click();
  await shows(queues, "21–40 of 66");
});

test("the report of 100,000 nodes is small", async (t) => {
  await shows((await visit(t, run.report)).locator(".masthead"), "100,000 nodes");
  assert(statSync(new URL(run.report)).size < 400_000);
});
