// Polls the scheduler. Each panel's `load` asks for what it needs, and returns how to draw that.

/** @import { Overview } from "./replies.js" */
/** @typedef {(overview: Overview) => Promise<() => void>} Panel */

import { Refusal, download, get, hasToken, setToken } from "./api.js";
import { loadApps } from "./apps.js";
import { onReload } from "./choices.js";
import { loadDetails } from "./details.js";
import { byId, find, show } from "./dom.js";
import { loadDomains } from "./domains.js";
import { loadEvents } from "./events.js";
import { loadHeatmap } from "./heatmap.js";
import { loadPreemptions } from "./preemptions.js";
import { loadQueues } from "./queues.js";
import { loadShadow } from "./shadow.js";
import { drawOutage, drawStatus } from "./status.js";

/** @type {Panel[]} */
const PANELS = [
  loadShadow,
  loadQueues,
  loadDomains,
  loadApps,
  loadHeatmap,
  loadEvents,
  loadPreemptions,
  loadDetails,
];
const POLL_MS = 2000;
/** After a slow answer the page rests this many times as long, so as not to add to the load. */
const REST_FACTOR = 4;
const REST_MAX_MS = 30_000;

/** A frozen server keeps the connection open, so silence for this long counts as an outage. */
const OVERDUE_MS = 6000;

let timer = 0;
let isLoading = false;
/** Whether the reader has chosen something else since the running load began. */
let isOutdated = false;
let isPaused = false;
/** @type {Date | undefined} */
let lastAnswer;

async function refresh() {
  isOutdated = isLoading;
  if (isLoading) return;
  clearTimeout(timer);
  isLoading = true;
  const started = performance.now();
  const overdue = setTimeout(() => tellOutage("The scheduler has not answered yet."), OVERDUE_MS);
  await update().catch(tellFailure);
  clearTimeout(overdue);
  isLoading = false;
  const rest = Math.min(
    Math.max(POLL_MS, REST_FACTOR * (performance.now() - started)),
    REST_MAX_MS,
  );
  if (isOutdated) void refresh();
  else timer = setTimeout(poll, rest);
}

function poll() {
  if (!isPaused && !document.hidden && byId("login").hidden) void refresh();
}

async function update() {
  const overview = await get("overview");
  const panels = await Promise.allSettled(PANELS.map((load) => load(overview)));
  if (isOutdated) return;
  showOnly("panels");
  drawStatus(overview);
  for (const panel of panels) if (panel.status === "fulfilled") panel.value();
  for (const panel of panels) if (panel.status === "rejected") throw panel.reason;
  byId("outage").hidden = true;
  lastAnswer = new Date();
}

/** @param {unknown} error */
function tellFailure(error) {
  if (isOutdated) return;
  const needsToken = error instanceof Refusal && error.status === 401;
  if (needsToken) {
    byId("outage").hidden = true;
    show("refusal", hasToken() && "That token was refused.");
    showOnly("login");
    byId("token").focus();
    return;
  }
  const what =
    error instanceof Refusal
      ? "The scheduler answers with an error"
      : "The scheduler does not answer";
  tellOutage(`${what}: ${error instanceof Error ? error.message : error}.`);
}

/** @param {string} cause */
function tellOutage(cause) {
  const age = lastAnswer && ` What is shown may be as old as ${lastAnswer.toLocaleTimeString()}.`;
  drawOutage(cause + (age ?? ""));
}

/** @param {"panels" | "login"} part */
function showOnly(part) {
  const isOpen = part === "panels";
  for (const id of ["panels", "subject", "badges", "pause"]) byId(id).hidden = !isOpen;
  byId("forget").hidden = !isOpen || !hasToken();
  byId("login").hidden = isOpen;
  if (!isOpen) find("details", HTMLDialogElement).close();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const field = find("token", HTMLInputElement);
  setToken(field.value.trim());
  field.value = "";
  void refresh();
});
byId("forget").addEventListener("click", () => {
  setToken("");
  location.reload();
});
byId("pause").addEventListener("click", () => {
  isPaused = !isPaused;
  show("pause", isPaused ? "Resume updates" : "Pause updates");
  poll();
});
for (const link of byId("links").querySelectorAll("a")) {
  link.addEventListener("click", (event) => {
    if (!hasToken()) return;
    event.preventDefault();
    download(link).catch(tellFailure);
  });
}
document.addEventListener("visibilitychange", poll);
onReload(refresh);
void refresh();
