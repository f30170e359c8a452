import assert from "node:assert/strict";
import { test } from "node:test";

import { assertAccessible, assertFitsAPhone, card, shared, shows, tile, visit } from "./support.js";

// Just after the services have claimed their guarantee back.
const run = await shared(["--until", "32m", "--json"]);
/** @param {number} number */
const count = (number) => number.toLocaleString("en-US");
const summary = await run.summary();

test("the dashboard has the summary's figures", async (t) => {
  const page = await visit(t, run.dashboard);
  await shows(page.locator(".masthead"), "32m00s", "Audit passed");
  await shows(tile(page, "Nodes"), "3,500");
  await shows(
    tile(page, "cpu"),
    `${count(Math.round(summary.allocated.cpu * 128_000))} of 128,000`,
  );
  await shows(
    tile(page, "Apps waiting"),
    `${summary.waiting.length} ${count(summary.asks.pending)} asks`,
  );
  await shows(
    tile(page, "Asks placed"),
    `${count(summary.asks.placed)} ${count(summary.asks.preempted)} preempted`,
  );
  await shows(page.getByRole("row", { name: /notebooks.*guaranteed/ }), "guaranteed 400 · max 600");
  await shows(card(page, "Recent events"), /32m00s/);
  await assertAccessible(page);
  await assertFitsAPhone(page);
});

test("every preemption can be found, and shows on both apps", async (t) => {
  const page = await visit(t, run.dashboard);
  const history = card(page, "Preemptions");
  await shows(history, `of ${count(summary.asks.preempted)}`);
  const [victim, asker] = await history
    .locator("tbody tr")
    .first()
    .getByRole("button")
    .allInnerTexts();
  await page.getByLabel("Find a preemption").fill("nobody");
  await shows(history, "No preemption matches.");
  await page.getByLabel("Find a preemption").fill(`${victim} `);
  await history.getByRole("button", { name: victim, exact: true }).first().click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("button", { name: asker, exact: true }).first().click();
  await shows(dialog.getByRole("heading", { level: 2 }), asker);
  await shows(dialog, "Preemptions", victim);
});

test("both pages give an app the summary's reason", async (t) => {
  const [first] = summary.waiting;
  const page = await visit(t, `${run.dashboard}#state=waiting&search=${first.app}`);
  await shows(card(page, "Apps"), first.app, first.reason);
  const report = await visit(t, run.report);
  const [app, , , reason] = await card(report, "Left waiting")
    .locator("tbody tr")
    .first()
    .locator("td")
    .allInnerTexts();
  assert.equal(reason, summary.waiting.find((it) => it.app === app.split(" ")[0])?.reason);
});

test("the report draws each queue's share, and has the summary's figures", async (t) => {
  const page = await visit(t, run.report);
  assert(summary.asks.preempted > 0);
  await shows(tile(page, "Preempted"), count(summary.asks.preempted));
  await shows(card(page, "Preemptions"), "root.data.etl root.web");
  const areas = card(page, "Queue shares")
    .getByRole("img", { name: "cpu over time" })
    .locator(".area");
  const queues = ["data.adhoc", "data.etl", "ml.notebooks", "ml.training", "web"];
  assert.deepEqual(
    await areas.allTextContents(),
    queues.map((name) => `root.${name}`),
  );
  for (const area of await areas.all()) {
    const box = await area.boundingBox();
    assert(box && box.width > 200 && box.height > 1);
  }
  await assertAccessible(page);
  await assertFitsAPhone(page);
});
