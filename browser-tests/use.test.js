// What a reader can do with the dashboard.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { test } from "node:test";

import { args, files } from "./cluster.js";
import { simulate } from "./simulation.js";
import { assertAccessible, card, eventually, shared, shows, visit } from "./support.js";

const run = await shared(args, files);

/** @param {Page} page @param {string[]} ids */
const listsApps = (page, ids) =>
  eventually(async () =>
    assert.deepEqual(await page.locator("#apps td button").allInnerTexts(), ids),
  );

/** @param {Page} page */
const focused = (page) =>
  page.evaluate(() => document.activeElement?.ariaLabel ?? document.activeElement?.textContent);

/** @param {Page} page @param {string} name */
async function tabTo(page, name) {
  for (let presses = 0; (await focused(page)) !== name; presses += 1) {
    assert(presses < 60, `Tab does not reach ${name}`);
    await page.keyboard.press("Tab");
  }
}

test("a queue's bar shows its use against its guarantee and its maximum", async (t) => {
  const gauge = card(await visit(t, run.dashboard), "Queues").locator(".gauge", {
    hasText: "max 8",
  });
  await shows(gauge, "6 guaranteed 2 · max 8");
  const eighths = await gauge
    .locator(".meter")
    .evaluate((meter) =>
      [...meter.children].map((bar) => [
        bar.className,
        Math.round((8 * bar.getBoundingClientRect().width) / meter.clientWidth),
      ]),
    );
  assert.deepEqual(Object.fromEntries(eighths), { within: 2, tick: 2, borrowed: 6, wanted: 8 });
});

test("the heat map is coloured by the fullest resource, or by the chosen one", async (t) => {
  const page = await visit(t, run.dashboard);
  const squares = page.locator("#heatmap i");
  /** @param {string[]} expected */
  const looks = (expected) =>
    eventually(async () => {
      const shown = await squares.evaluateAll((all) =>
        all.map((it) => it.style.getPropertyValue("--used") + it.className),
      );
      assert.deepEqual(shown, expected);
    });
  await looks(["0.75", "1.00", "cordoned"]);
  const colours = await squares.evaluateAll((all) =>
    all.map((it) => getComputedStyle(it).backgroundColor),
  );
  assert.equal(new Set(colours).size, 3);
  await page.getByLabel("Colour nodes by").selectOption("memory");
  await looks(["0.75", "lacking", "lacking cordoned"]);
  await page.getByLabel("Colour nodes by").selectOption("cpu");
  await looks(["0.50", "1.00", "cordoned"]);
});

test("apps are found by queue, state and user, and the address keeps the choice", async (t) => {
  const page = await visit(t, run.dashboard);
  await card(page, "Apps").getByRole("button", { name: "Next" }).click();
  await shows(card(page, "Apps"), "9–11 of 11");
  await card(page, "Queues").getByRole("button", { name: "ml", exact: true }).click();
  await listsApps(page, ["tune", "train"]);
  await page.getByLabel("Which apps").selectOption("ended");
  await listsApps(page, ["done"]);
  await page.reload();
  await listsApps(page, ["done"]);
  await page.getByLabel("Stop showing only root.ml").click();
  await page.getByLabel("Which apps").selectOption("live");
  await page.getByLabel("Find an app, pod, Job or user").pressSequentially("ann");
  await listsApps(page, ["tune", "train"]);
  await page.keyboard.type("e");
  await shows(card(page, "Apps"), "No app matches.");
});

test("the keyboard reaches the tree, an app's details and each node", async (t) => {
  const page = await visit(t, run.dashboard);
  await shows(card(page, "Queues"), "shop");
  await tabTo(page, "Queues under root.web");
  await page.keyboard.press("Space");
  await page.getByRole("button", { name: "shop" }).waitFor({ state: "detached" });
  assert.equal(await focused(page), "Queues under root.web");

  await tabTo(page, "tune");
  await page.keyboard.press("Enter");
  await shows(page.getByRole("dialog"), "Waits for 4 cpu", /Why .*root\.ml.*train/, "t pending");
  await assertAccessible(page);
  await page.keyboard.press("Escape");
  await eventually(async () => assert.equal(await focused(page), "tune"));

  await tabTo(page, "Nodes in order of name");
  await page.keyboard.press("ArrowRight");
  await shows(card(page, "Nodes"), "b: cpu 100%");
  await page.keyboard.press("End");
  await page.keyboard.press("Enter");
  await shows(page.getByRole("dialog"), "c cordoned 0 of 3");
});

test("like events share a line, the newest first", async (t) => {
  const events = card(await visit(t, run.dashboard), "Recent events");
  await shows(events, /1m00s tune submitted t .* 2s train started 2 asks/);
});

test("a link to an app that is gone says so", async (t) => {
  const page = await visit(t, `${run.dashboard}#app=nothing`, { expected: /404/ });
  await shows(page.getByRole("dialog"), "There is no such app");
});

test("the report of a comparison shows the change and its effect", async (t) => {
  const comparison = await simulate([...args, "--queues", "planned.yaml"], files);
  t.after(comparison.stop);
  const page = await visit(t, comparison.report);
  await shows(card(page, "Limits that differ"), "root.ml max cpu 8 10 +2");
  await shows(
    card(page, "Effect on the cluster"),
    "asks pending 1 0 -1",
    "No longer waiting: tune",
  );
  await shows(card(page, "Queue shares"), "cpu, before", "cpu, after");
  await assertAccessible(page);
  await shows(card(await visit(t, comparison.dashboard), "Queues"), "10 guaranteed 2 · max 10");
});
