// The dashboard of a scheduler that needs a token, changes, or is unwell. A simulation does only
// the first, so the tests edit its replies on their way to the page.

/** @import { Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */
/** @import { Replies, Status } from "../drivers/http/assets/replies.js" */

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";

import { args, files } from "./cluster.js";
import { assertAccessible, card, shared, shows, tile, visit } from "./support.js";

const TOKEN = "s3cret+/=";
const run = await shared([...args, "--token-file", "token"], { ...files, token: `${TOKEN}\n` });

/** @param {Page} page @param {string} token */
async function enter(page, token) {
  await page.getByLabel("bearer token").fill(token);
  await page.keyboard.press("Enter");
}

/** @param {TestContext} t @param {RegExp} expected */
async function signIn(t, expected = /401/) {
  const page = await visit(t, run.dashboard, { expected });
  await enter(page, TOKEN);
  await shows(tile(page, "Nodes"), "3");
  return page;
}

/**
 * @template {keyof Replies} R
 * @param {Page} page
 * @param {R} name
 * @param {(reply: Replies[R]) => unknown} change
 */
const edit = (page, name, change) =>
  page.route(
    (url) => url.pathname === `/api/v1/${name}`,
    async (route) => {
      const json = await (await route.fetch()).json();
      change(json);
      await route.fulfill({ json });
    },
  );

/** @param {Page} page @param {Partial<Status>} status */
const report = (page, status) =>
  edit(page, "overview", (overview) => Object.assign(overview.status, status));

test("only the right token opens the dashboard, until it is forgotten", async (t) => {
  const page = await visit(t, run.dashboard, { expected: /401/ });
  await enter(page, "wrong");
  await shows(page.locator("#login"), "That token was refused.");
  assert.equal(await page.locator(".tile").count(), 0);
  await assertAccessible(page);
  await enter(page, TOKEN);
  await shows(card(page, "Apps"), "train");
  await page.reload();
  await shows(card(page, "Apps"), "train");
  assert.equal(page.url(), run.dashboard);
  await page.getByRole("button", { name: "Forget token" }).click();
  await page.getByLabel("bearer token").waitFor();
  assert.equal(await page.locator(".tile").count(), 0);
});

test("standby, pauses, ill health and a failed audit are announced", async (t) => {
  const page = await signIn(t);
  await report(page, { mode: "live" });
  await shows(page.locator("#badges"), "Leader Healthy Audit passed");
  await report(page, {
    mode: "live",
    role: "standby",
    leader: "<b>other</b>",
    unready: "not synced",
    unhealthy: "a rival binds our pods",
    scheduling_paused: true,
    preemption_paused: true,
    audit: { events: 9, violations: 2, first: ["node a is overfull"] },
  });
  await shows(page.locator("#badges"), "Standby Unhealthy Audit failed");
  const notices = [
    "The leader is <b>other</b>.",
    "not synced",
    "a rival binds our pods",
    "Scheduling is paused",
    "Preemption is paused",
  ];
  await shows(page.getByRole("status"), ...notices, "2 violations. node a is overfull");
  await assertAccessible(page);
});

test("a shadow shows its findings, and the pods that it holds back", async (t) => {
  const page = await signIn(t);
  const finding = {
    time: 0,
    kind: "would_evict",
    pod: "ns/<i>",
    node: "a",
    for: "ns/web",
    reason: "it borrows",
    open: false,
  };
  await page.route("**/api/v1/shadow", (route) =>
    route.fulfill({ json: { totals: { would_evict: 1200 }, findings: [finding] } }),
  );
  await edit(page, "obstacles", (it) =>
    Object.assign(it, { total: 1, items: [{ pod: "ns/db", reason: "its claim is lost" }] }),
  );
  await report(page, { mode: "shadow" });
  await shows(
    card(page, "Shadow findings"),
    "1,200 would evict",
    "ns/<i> it borrows (on a, for ns/web)",
  );
  await shows(card(page, "Apps"), "ns/db its claim is lost");
});

test("the focus stays on an app when an update moves its row", async (t) => {
  const page = await signIn(t);
  await page.getByRole("button", { name: "tune" }).focus();
  await edit(page, "apps", (apps) => apps.items.reverse());
  await shows(card(page, "Apps"), /site-0 .* tune/);
  assert.equal(await page.evaluate(() => document.activeElement?.textContent), "tune");
});

test("an outage is announced over the last figures, and ends by itself", async (t) => {
  const page = await signIn(t, /401|ERR_FAILED/);
  await page.route("**/api/**", (route) => route.abort());
  await shows(page.locator("#outage"), "The scheduler does not answer", "may be as old as");
  await shows(card(page, "Apps"), "train");
  await shows(page.locator("#badges"), /^Out of date$/);
  await page.setViewportSize({ width: 800, height: 400 });
  await page.locator("footer").scrollIntoViewIfNeeded();
  assert(((await page.locator("#outage").boundingBox())?.y ?? -1) >= 0);
  await page.unrouteAll();
  await page.locator("#outage").waitFor({ state: "hidden" });
});

test("a server or a scheduler that is frozen is not called healthy", async (t) => {
  const page = await signIn(t);
  await page.clock.install();
  await report(page, { mode: "live" });
  await page.reload();
  await shows(page.locator("#badges"), "Healthy");
  await page.clock.fastForward("00:25");
  await shows(page.getByRole("status"), "its clock has stopped");
  const asked = new Promise((found) => void page.route("**/api/v1/overview", found));
  await asked;
  await page.clock.fastForward("00:07");
  await shows(page.locator("#outage"), "has not answered");
  await shows(page.locator("#badges"), /^Out of date$/);
});

test("a standby that passes requests on, a refusal and a misfit are shown", async (t) => {
  const page = await signIn(t);
  await page.route("**/api/v1/overview", async (route) => {
    const json = await (await route.fetch()).json();
    Object.assign(json.status, {
      mode: "live",
      refusal: "ten is not a count",
      warnings: ["no node has fpga"],
    });
    await route.fulfill({ json, headers: { "longshore-via-standby": "true" } });
  });
  await shows(page.locator("#badges"), "Standby, showing the leader", "Configuration refused");
  await shows(page.getByRole("status"), "ten is not a count", "no node has fpga");
});

test("the footer's links carry the token", async (t) => {
  const page = await signIn(t, /401|^blob:/);
  const saved = page.waitForEvent("download");
  await page.getByRole("link", { name: "Metrics" }).click();
  assert.match(await readFile(await (await saved).path(), "utf8"), /^longshore_leader 1$/m);
});

test("paused updates ask for nothing until they are resumed", async (t) => {
  const page = await signIn(t);
  await page.clock.install();
  await page.reload();
  await page.getByRole("button", { name: "Pause updates" }).click();
  await page.evaluate(
    "window.asked = 0; { const real = fetch; fetch = (...all) => (asked++, real(...all)) }",
  );
  await page.clock.runFor("10:00");
  assert.equal(await page.evaluate("asked"), 0);
  await edit(page, "overview", (overview) => (overview.nodes = 77));
  await page.getByRole("button", { name: "Resume updates" }).click();
  await shows(tile(page, "Nodes"), "77");
});
