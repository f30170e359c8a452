// Whatever a name holds, it is shown as text.

/** @import { Page } from "playwright-core" */

import assert from "node:assert/strict";
import { test } from "node:test";

import { simulate } from "./simulation.js";
import { assertFitsAPhone, card, shared, shows, visit } from "./support.js";

const MARKUP = `<script>alert(1)</script>"'><img src=x onerror=alert(2)>&amp;#?%`;
const RAW = `${MARKUP}\u001b[31m\u009b\u202e\n`;
const SHOWN = MARKUP + String.raw`\u{1b}[31m\u{9b}\u{202e}\n`;
const INVISIBLE = /(?![\n\t])[\p{Cc}\u202e]/u;

const [node, app, waiter, ask, user] = ["node", "app", "waiter", "ask", "user"].map(
  (it) => it + RAW,
);
/** @param {number} vcore */
const queues = (vcore) => ({
  partitions: [
    {
      name: "default",
      queues: [
        { name: "root", submitacl: "*", queues: [{ name: "q", resources: { max: { vcore } } }] },
      ],
    },
  ],
});
const steps = [
  { addNode: { name: node, capacity: { cpu: 4, constructor: 2 } } },
  { addApp: { id: app, user, queue: "root.q" } },
  { addAsk: { app, name: ask, request: { cpu: 3 } } },
  { addApp: { id: waiter, user, queue: "root.q" } },
  { addAsk: { app: waiter, name: ask, request: { cpu: 1 }, count: 2 } },
  { addApp: { id: "lost", queue: `root.${RAW}` } },
  { expect: { asks: { "lost/x": node } } },
];
const files = {
  [`${RAW.replaceAll("/", "")}.json`]: { steps: steps.map((step) => ({ at: 0, ...step })) },
  a: queues(4),
  b: queues(3),
};
const args = [Object.keys(files)[0], "--until", "1s", "--queues", "a"];
const run = await shared(args, files);

/** @param {Page} page */
async function assertOnlyText(page) {
  assert.equal(await page.locator("body script, img").count(), 0);
  assert.doesNotMatch(await page.innerText("body"), INVISIBLE);
  assert.doesNotMatch(await page.innerText("body"), /NaN|native code/);
}

test("names stay text in the dashboard, and still lead to their details", async (t) => {
  const page = await visit(t, run.dashboard);
  await shows(card(page, "Apps"), `waiter${SHOWN}`, `held by app${SHOWN}`);
  await shows(card(page, "Recent events"), `on node${SHOWN}`);
  await card(page, "Apps").getByRole("button", { name: /^app/ }).click();
  await shows(page.getByRole("dialog"), ...["app", "user", "ask", "node"].map((it) => it + SHOWN));
  await assertOnlyText(page);
  await page.keyboard.press("Escape");
  await page.getByRole("listbox").focus();
  await shows(card(page, "Nodes"), `node${SHOWN}: cpu 100%`);
  await page.keyboard.press("Enter");
  await shows(page.getByRole("dialog"), "Tasks", `node${SHOWN}`);
  await assertOnlyText(page);
  await assertFitsAPhone(page);
});

test("names stay text in the report", async (t) => {
  const page = await visit(t, run.report);
  await shows(card(page, "Left waiting"), `waiter${SHOWN}`, `held by app${SHOWN}`);
  await shows(card(page, "Problems"), SHOWN);
  await assertOnlyText(page);
  await assertFitsAPhone(page);
});

test("names stay text in the terminal, alone and in a comparison", async () => {
  for (const more of [[], ["--queues", "b"]]) {
    const { stdout, stderr } = await (await simulate([...args, ...more], files)).stop();
    assert(stdout.includes(`waiter${SHOWN}`) && stderr.includes(SHOWN), stdout + stderr);
    assert.doesNotMatch(stdout + stderr, INVISIBLE);
  }
});

test("the dashboard's policy refuses markup and inline scripts", async (t) => {
  const page = await visit(t, run.dashboard, { expected: /Trusted|Content.Security.Policy/ });
  await assert.rejects(page.evaluate("document.body.innerHTML = '<b></b>'"), /TrustedHTML/);
  await assert.rejects(page.addScriptTag({ content: "window.ran = true" }));
  assert.equal(await page.evaluate("window.ran"), undefined);
});
