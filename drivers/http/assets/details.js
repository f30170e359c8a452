// The dialog that lists one app's asks, or some nodes.

/** @import { Child } from "./dom.js" */
/** @import { Ask, ClusterNode, Page } from "./replies.js" */
/** @typedef {{title: string, body: Child[]}} Details */

import { Refusal, get } from "./api.js";
import { choose, chosen } from "./choices.js";
import { el, find, show } from "./dom.js";
import { PagedList, slice } from "./paged.js";
import { appBadge, badge, empty, meter, nameCell, numberCell, reasonRow, table } from "./parts.js";
import { amountList, counted, resourcesOf, usage } from "./units.js";

const RESOURCES_SHOWN = 6;
const ASK_TONES = /** @type {const} */ ({ pending: "warn", running: "good", preempting: "bad" });

const dialog = find("details", HTMLDialogElement);
const list = new PagedList("details", 10);

export async function loadDetails() {
  const details = await chosenDetails();
  return () => {
    if (!details) return dialog.close();
    show("details-title", details.title);
    show("details-body", ...details.body);
    if (!dialog.open) dialog.showModal();
  };
}

/** @returns {Promise<Details | null>} */
async function chosenDetails() {
  const [app, search, cell] = [
    chosen("app"),
    chosen("nodes"),
    /^(\d+)-(\d+)$/.exec(chosen("cell")),
  ];
  if (app) return { title: app, body: await appBody(app).catch(unlessGone) };
  if (search) {
    const page = await list.load({ search }, (range) => get("nodes", { search, ...range }));
    return { title: `Nodes that match “${search}”`, body: nodesBody(page) };
  }
  if (!cell) return null;
  const run = { offset: Number(cell[1]), limit: Number(cell[2]) };
  const { items } = await get("nodes", run);
  return {
    title: counted(items.length, "node"),
    body: nodesBody(await list.load(run, (range) => slice(items, range))),
  };
}

/** @param {unknown} error */
function unlessGone(error) {
  if (error instanceof Refusal && error.status === 404)
    return [empty("There is no such app, or it ended long ago.")];
  throw error;
}

/** @param {string} id */
async function appBody(id) {
  const app = await get("app", { id });
  const facts = Object.entries({
    State: el("span", {}, appBadge(app), app.gang && " as a gang"),
    Queue: app.queue,
    User: app.user,
    Holds: amountList(app.allocated),
    "Waits for": amountList(app.pending),
    Why: app.reason,
  });
  const terms = el(
    "dl",
    {},
    ...facts.flatMap(([term, fact]) => (fact ? [el("dt", {}, term), el("dd", {}, fact)] : [])),
  );
  if (app.finished !== null) return [terms];
  const asks = await list.load({ id }, (range) => get("asks", { app: id, ...range }));
  const rows = asks.items.flatMap((ask) => askRows(ask, app.reason));
  return [
    terms,
    asks.total > 0 && table(["Ask", "State", "Request", "Node"], rows),
    list.pager(asks),
  ];
}

/** @param {Ask} ask @param {string | null} appReason It is not repeated. */
function askRows({ name, pod, state, placeholder, request, node, reason }, appReason) {
  const states = el(
    "td",
    {},
    badge(ASK_TONES[state], state),
    " ",
    placeholder && badge("soft", "placeholder"),
  );
  const row = el(
    "tr",
    {},
    nameCell(pod ?? name),
    states,
    el("td", "prose", amountList(request)),
    nameCell(node ?? ""),
  );
  return reason && reason !== appReason ? [row, reasonRow(reason, row)] : [row];
}

/** @param {Page<ClusterNode>} page */
function nodesBody(page) {
  if (page.total === 0) return [empty("No node matches.")];
  const resources = resourcesOf(page.items.map((node) => node.capacity)).slice(0, RESOURCES_SHOWN);
  const rows = page.items.map((node) => {
    const gauges = resources.map((resource) => {
      const { used, all, text } = usage(node, resource);
      return used || all
        ? el("td", "gauge", el("p", used > all ? "bad" : "", text), meter(all, { within: used }))
        : el("td");
    });
    const marks = [
      !node.schedulable && badge("warn", "cordoned"),
      " ",
      node.reserved && badge("accent", "reserved"),
    ];
    const name = el(
      "td",
      {},
      el("span", { class: "name", title: node.name }, node.name),
      " ",
      ...marks,
    );
    return el("tr", {}, name, ...gauges, numberCell(node.tasks));
  });
  return [table(["Node", ...resources, "#Tasks"], rows), list.pager(page)];
}

// The `close` event comes too late: an update that is drawn just before it would open the dialog again.
const forget = () => choose({ app: "", nodes: "", cell: "" });
dialog.addEventListener("cancel", forget);
dialog.addEventListener("submit", forget);
dialog.addEventListener("click", ({ target }) => target === dialog && forget());
