// The queue tree, with each queue's use against its guarantee and its maximum.

/** @import { Overview, Queue } from "./replies.js" */
/** @typedef {Map<string | null, Queue>} Tree */

import { get } from "./api.js";
import { chosen, reload } from "./choices.js";
import { button, el, onAction, show } from "./dom.js";
import { PagedList, slice } from "./paged.js";
import { badge, empty, meter, numberCell, table } from "./parts.js";
import { amount, count, entry, resourcesOf } from "./units.js";

const QUEUES_MAX = 10_000;
const ROWS = 20;
const RESOURCES_SHOWN = 4;

/** The parents that the reader has opened or closed. @type {Map<string, boolean>} */
const opened = new Map();
const list = new PagedList("queues", ROWS);

/** @param {Overview} overview */
export async function loadQueues({ resources: byScarcity }) {
  const { items: queues, total } = await get("queues", { limit: QUEUES_MAX });
  if (total === 0) return () => show("queues", empty("There are no queues."));
  /** @type {Tree} */
  const tree = new Map(queues.map((queue) => [queue.path, queue]));
  /** A tree that does not fit starts with only its root open. @param {Queue} queue */
  const isOpen = (queue) => opened.get(queue.path) ?? (total <= ROWS || queue.parent === null);
  const visible = queues.filter((queue) => ancestors(queue, tree).every(isOpen));
  const page = await list.load((range) => slice(visible, range));
  const mentioned = resourcesOf(queues.flatMap((it) => [it.max, it.guaranteed, it.pending]));
  const named = [...new Set([...byScarcity, ...mentioned])];
  // Pools get columns of their own, or they would never be among the first.
  const resources = [false, true].flatMap((inPool) =>
    named.filter((it) => it.includes("@") === inPool).slice(0, RESOURCES_SHOWN),
  );
  const rows = page.items.map((queue) =>
    row(queue, ancestors(queue, tree), isOpen(queue), resources),
  );
  return () =>
    show(
      "queues",
      table(["Queue", ...resources, "#Apps running", "#Waiting"], rows),
      list.pager(page),
      named.length > resources.length &&
        el("p", "soft", `Not shown: ${named.filter((it) => !resources.includes(it)).join(", ")}`),
      total > queues.length &&
        el(
          "p",
          "soft",
          `Only the first ${count(queues.length)} of ${count(total)} queues are listed.`,
        ),
    );
}

/** @param {Queue} queue @param {Tree} tree @returns {Queue[]} */
function ancestors(queue, tree) {
  const parent = tree.get(queue.parent);
  return parent ? [parent, ...ancestors(parent, tree)] : [];
}

/** @param {Queue} queue @param {Queue[]} above @param {boolean} isOpen @param {string[]} resources */
function row(queue, above, isOpen, resources) {
  const { path, leaf, origin, running_apps, waiting_apps, max_applications } = queue;
  const fold = {
    class: "fold",
    "aria-expanded": String(isOpen),
    "aria-label": `Queues under ${path}`,
  };
  const filter = {
    class: "link name",
    title: `Show the apps of ${path}`,
    "aria-pressed": String(chosen("queue") === path),
  };
  const name = el(
    "div",
    { class: "branch", style: `margin-left: ${16 * above.length}px` },
    leaf ? el("span", "fold") : button("fold", path, fold),
    button("queue", path, filter, path.slice(path.lastIndexOf(".") + 1)),
    origin === "draining" && badge("warn", "draining"),
    queue.paused && badge("warn", "paused"),
    queue.starved && badge("bad", "starved"),
    queue.decayed_share !== null &&
      el("small", "soft", `past use ${(100 * queue.decayed_share).toFixed(1)}%`),
  );
  const cap = !!max_applications && el("span", "soft", ` of ${count(max_applications)}`);
  const gauges = resources.map((resource) => gauge(queue, above, resource));
  return el(
    "tr",
    {},
    el("td", {}, name),
    ...gauges,
    numberCell(running_apps, cap),
    numberCell(waiting_apps),
  );
}

/** @param {Queue} queue @param {Queue[]} above @param {string} resource */
function gauge(queue, above, resource) {
  const [used, pending] = [
    entry(queue.allocated, resource) ?? 0,
    entry(queue.pending, resource) ?? 0,
  ];
  const [guaranteed, max] = [entry(queue.guaranteed, resource), entry(queue.max, resource)];
  const ceiling = Math.min(...[queue, ...above].map((it) => entry(it.max, resource) ?? Infinity));
  const limits = [];
  if (guaranteed) limits.push(`guaranteed ${amount(resource, guaranteed)}`);
  if (max !== undefined)
    limits.push(`${queue.parent === null ? "of" : "max"} ${amount(resource, max)}`);
  // Against the whole cluster, a small queue's guarantee would be a sliver.
  const scale = max === undefined && guaranteed ? Math.max(2 * guaranteed, used) : Infinity;
  const whole = Math.min(ceiling, scale);
  const tone = used ? "" : "soft";
  const within = Math.min(used, guaranteed || used);
  return el(
    "td",
    { class: "gauge", title: pending > 0 && `${amount(resource, pending)} more is waiting` },
    el(
      "p",
      {},
      el("span", used > ceiling ? "bad" : tone, amount(resource, used)),
      " ",
      el("small", "soft", limits.join(" · ")),
    ),
    meter(Number.isFinite(whole) ? whole : 0, {
      wanted: pending && used + pending,
      borrowed: used > within ? used : 0,
      within,
      tick: guaranteed,
    }),
  );
}

onAction("fold", (path, pressed) => {
  opened.set(path, pressed.ariaExpanded !== "true");
  reload();
});
