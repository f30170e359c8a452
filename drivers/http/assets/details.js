// The dialog about one app, one node, or some nodes.

/** @import { Child } from "./dom.js" */
/** @import { ClusterNode, Overview } from "./replies.js" */
/** @typedef {{title: string, body: Child[]}} Details */

import { Refusal, get } from "./api.js";
import { askTable } from "./asks.js";
import { chosen, closeDialog, openDialog } from "./choices.js";
import { el, find, onAction, show } from "./dom.js";
import { PagedList, slice } from "./paged.js";
import { appBadge, badge, empty, link, meter, nameCell, numberCell, table } from "./parts.js";
import { preemptionTable } from "./preemptions.js";
import { amountList, counted, entry, usage } from "./units.js";

const RESOURCES_SHOWN = 6;

const dialog = find("details", HTMLDialogElement);
const list = new PagedList("details", 10);
const secondList = new PagedList("history", 5);

/** @param {Overview} overview */
export async function loadDetails(overview) {
  const details = await chosenDetails(overview);
  return () => {
    if (!details) return dialog.close();
    show("details-title", details.title);
    show("details-body", ...details.body);
    if (!dialog.open) dialog.showModal();
  };
}

/** @param {Overview} overview @returns {Promise<Details | null>} */
async function chosenDetails(overview) {
  const [app, node, search, free] = [
    chosen("app"),
    chosen("node"),
    chosen("nodes"),
    chosen("free"),
  ];
  if (app) {
    const gone = "There is no such app, or it ended long ago.";
    return { title: app, body: await appBody(app, overview).catch(unlessGone(gone)) };
  }
  if (node) {
    const gone = "There is no such node any more.";
    return { title: node, body: await nodeBody(node, overview).catch(unlessGone(gone)) };
  }
  const filter = { search, free, from: chosen("from"), to: chosen("to") };
  if (!Object.values(filter).some(Boolean)) return null;
  const page = await list.load((range) => get("nodes", { ...filter, ...range }));
  const title = [
    counted(page.total, "node"),
    free && `with free ${free}`,
    search && `like “${search}”`,
  ];
  const resources = [...new Set([free, ...overview.resources])];
  const body = page.total ? nodeTable(page.items, resources) : empty("No node matches.");
  return { title: title.filter(Boolean).join(" "), body: [body, list.pager(page)] };
}

/** @param {string} text */
const unlessGone = (text) => (/** @type {unknown} */ error) => {
  if (error instanceof Refusal && error.status === 404) return [empty(text)];
  throw error;
};

/** @param {string} id @param {Overview} overview */
async function appBody(id, overview) {
  const [app, asks, preemptions] = await Promise.all([
    get("app", { id }),
    list.load((range) => get("asks", { app: id, ...range })),
    secondList.load((range) => get("preemptions", { app: id, ...range })),
  ]);
  const facts = Object.entries({
    State: el("span", {}, appBadge(app), app.gang && " as a gang"),
    Queue: app.queue,
    User: app.user,
    Holds: amountList(app.allocated),
    "Waits for": amountList(app.pending),
    Why: app.reason,
    Start: app.start,
  });
  const terms = facts.flatMap(([term, fact]) =>
    fact ? [el("dt", {}, term), el("dd", {}, fact)] : [],
  );
  return [
    el("dl", {}, ...terms),
    asks.total > 0 && askTable(asks, ["node"], app.reason),
    list.pager(asks),
    preemptions.total > 0 && el("h3", {}, "Preemptions"),
    preemptions.total > 0 && preemptionTable(preemptions, overview),
    secondList.pager(preemptions),
  ];
}

/** @param {string} name @param {Overview} overview */
async function nodeBody(name, { resources }) {
  const [{ node, foreign_pods }, asks] = await Promise.all([
    get("node", { name }),
    list.load((range) => get("asks", { node: name, ...range })),
  ]);
  const others = await secondList.load((range) => slice(Object.entries(foreign_pods), range));
  const rows = others.items.map(([pod, request]) =>
    el("tr", {}, nameCell(pod), el("td", "prose", amountList(request))),
  );
  return [
    nodeTable([node], resources),
    asks.total > 0 && askTable(asks, ["app"]),
    list.pager(asks),
    others.total > 0 && table(["Pod of another scheduler", "Request"], rows),
    secondList.pager(others),
    asks.total + others.total === 0 && empty("Nothing runs here."),
  ];
}

/** @param {ClusterNode[]} nodes @param {string[]} wanted Resources, the first the most wanted. */
function nodeTable(nodes, wanted) {
  const resources = wanted
    .filter((resource) => nodes.some((node) => entry(node.capacity, resource)))
    .slice(0, RESOURCES_SHOWN);
  const rows = nodes.map((node) => {
    const gauges = resources.map((resource) => {
      const { used, all, text } = usage(node, resource);
      return used || all
        ? el("td", "gauge", el("p", used > all ? "bad" : "", text), meter(all, { within: used }))
        : el("td");
    });
    const name = el(
      "div",
      "branch",
      link("node", node.name),
      !node.schedulable && badge("warn", "cordoned"),
      node.reserved && badge("accent", "reserved"),
    );
    return el("tr", {}, el("td", {}, name), ...gauges, numberCell(node.tasks));
  });
  return table(["Node", ...resources, "#Tasks"], rows);
}

onAction("app", (app) => openDialog({ app }));
onAction("node", (node) => node !== chosen("node") && openDialog({ node }));
// The `close` event comes too late: an update that is drawn just before it would open the dialog again.
dialog.addEventListener("cancel", closeDialog);
dialog.addEventListener("submit", closeDialog);
dialog.addEventListener("click", ({ target }) => target === dialog && closeDialog());
