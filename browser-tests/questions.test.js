// What an operator asks of the dashboard.

import assert from "node:assert/strict";
import { test } from "node:test";

import {
  assertAccessible,
  assertFitsAPhone,
  card,
  eventually,
  shared,
  shows,
  visit,
} from "./support.js";

const LONG = `${"a-very-long-name-".repeat(8)}run-42`;
const GPU = "nvidia.com/gpu";
const unused = {
  "hugepages-1Gi": "4Gi",
  "hugepages-2Mi": "1Gi",
  "ephemeral-storage": "9Gi",
  pods: 9,
};
const leaves = [{ name: "big" }, { name: "small", resources: { guaranteed: { [GPU]: 1 } } }];
const root = { name: "root", submitacl: "*", queues: leaves };
/** @param {string} app @param {string} queue @param {object} ask */
const work = (app, queue, ask) => [{ addApp: { id: app, queue } }, { addAsk: { app, ...ask } }];
const steps = [
  {
    addNode: {
      name: "full",
      capacity: { cpu: 8, [GPU]: 8, "nvidia.com/mig-1g.5gb": 1, ...unused },
    },
  },
  { addNode: { name: "roomy", capacity: { cpu: 1, [GPU]: 4 } } },
  { addNode: { name: "narrow", capacity: { cpu: 1, [GPU]: 1 } } },
  ...work(LONG, "root.big", {
    name: "worker-7",
    boundTo: "full",
    request: { cpu: 8, [GPU]: 8, "nvidia.com/mig-1g.5gb": 1 },
  }),
  { addApp: { id: "astray", queue: "root.none" } },
  ...Array.from({ length: 10 }, (_, n) =>
    work(`tune-${n}`, "root.small", { name: "t", request: { cpu: 2, [GPU]: 1 } }),
  ).flat(),
];
const run = await shared(["s.json", "--until", "1s"], {
  "s.json": {
    queues: { partitions: [{ queues: [root] }] },
    steps: steps.map((step) => ({ at: 0, ...step })),
  },
});

test("a node lists what runs on it, with links, and Back retraces them", async (t) => {
  const page = await visit(t, run.dashboard);
  const dialog = page.getByRole("dialog");
  await page.getByRole("listbox").getByRole("option").first().click();
  await shows(dialog, "worker-7 running", /a-very.*….*run-42/);
  assert.match(page.url(), /#node=full$/);
  await assertAccessible(page);
  await dialog.getByRole("button", { name: /run-42$/ }).click();
  await shows(dialog, "Queue root.big");
  await page.goBack();
  await shows(dialog.getByRole("heading", { level: 2 }), "full");
  await page.goBack();
  await dialog.waitFor({ state: "hidden" });
  await shows(card(page, "Apps"), "tune-0");
});

test("nodes are listed by their free GPUs", async (t) => {
  const page = await visit(t, run.dashboard);
  await page.getByLabel("List the nodes with free room").selectOption(GPU);
  await shows(page.getByRole("dialog"), `2 nodes with free ${GPU}`, /roomy 0 of 4 .*narrow 0 of 1/);
});

test("a starved queue is marked, on a bar of its own scale, and what has run out comes first", async (t) => {
  const queues = card(await visit(t, run.dashboard), "Queues");
  await shows(queues, /^.*Queue nvidia.com\/mig-1g.5gb cpu nvidia.com\/gpu/i, "small starved");
  assert.equal(await queues.getByText("starved").count(), 1);
  assert.equal(await queues.locator(".meter .tick").evaluate((tick) => tick.style.width), "50%");
});

test("search finds a pod and a rejected app, whatever blanks surround the name", async (t) => {
  const page = await visit(t, run.dashboard);
  const search = page.getByLabel("Find an app, pod, Job or user");
  await search.fill("worker-7 ");
  await shows(card(page, "Apps"), /worker-7 running .*run-42 full/);
  await search.fill(" astray ");
  await shows(card(page, "Apps"), "astray Rejected");
});

test("what waits says who has its GPUs and when it starts, also on a phone", async (t) => {
  const page = await visit(t, run.dashboard);
  await shows(card(page, "Apps"), `${GPU} is held by`, "Start: unknown until room is reserved");
  await assertFitsAPhone(page);
  const box = await page.locator("#apps .reason p").first().boundingBox();
  assert(box && box.x >= 0 && box.x + box.width <= 360, JSON.stringify(box));
});

test("a link keeps the page of a list", async (t) => {
  const page = await visit(t, run.dashboard);
  await card(page, "Apps").getByRole("button", { name: "Next" }).click();
  await eventually(() => assert.match(page.url(), /apps-page=2/));
  await shows(card(await visit(t, page.url()), "Apps"), "9–11 of 11");
});
