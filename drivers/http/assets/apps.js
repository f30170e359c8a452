// The apps, the waiting ones first, each with its reason.

/** @import { App, Obstacle, Overview, Page } from "./replies.js" */

import { get } from "./api.js";
import { choose, chosen } from "./choices.js";
import { button, el, find, onAction, show } from "./dom.js";
import { PagedList } from "./paged.js";
import { appBadge, empty, nameCell, numberCell, reasonRow, table } from "./parts.js";
import { span } from "./units.js";

const apps = new PagedList("apps", 8);
const obstacles = new PagedList("obstacles", 5);
const stateField = find("app-state", HTMLSelectElement);
const searchField = find("app-search", HTMLInputElement);

/** @param {Overview} overview */
export async function loadApps({ now }) {
  const filter = { queue: chosen("queue"), state: chosen("state"), search: chosen("search") };
  const isFiltered = Object.values(filter).some(Boolean);
  const [page, held] = await Promise.all([
    apps.load(filter, (range) => get("apps", { ...filter, ...range })),
    obstacles.load({}, (range) => get("obstacles", range)),
  ]);
  return () => {
    stateField.value = filter.state || "live";
    if (searchField.value !== filter.search) searchField.value = filter.search;
    const clear = { class: "chip", "aria-label": `Stop showing only ${filter.queue}` };
    show("app-queue", filter.queue && button("every-queue", "", clear, filter.queue));
    const list = page.total
      ? table(
          ["App", "Queue", "State", "#Running", "#Pending", "#Age"],
          page.items.flatMap((app) => rows(app, now)),
        )
      : empty(isFiltered ? "No app matches." : "No app is running or waiting.");
    show("apps", list, apps.pager(page), ...heldBack(held));
  };
}

/** @param {App} app @param {number} now */
function rows(app, now) {
  const { id, queue, user, submitted, finished, running_asks, pending_asks, reason } = app;
  const figures = el(
    "tr",
    {},
    el(
      "td",
      {},
      button("app", id, { class: "link name", title: user ? `${id}, of ${user}` : id }, id),
    ),
    el("td", { class: "name soft", title: queue ?? false }, queue),
    el("td", {}, appBadge(app)),
    numberCell(running_asks),
    numberCell(pending_asks),
    el("td", "number", span((finished ?? now) - submitted)),
  );
  return reason ? [figures, reasonRow(reason, figures)] : [figures];
}

/** Pods that have not reached the engine, and so may belong to no app. @param {Page<Obstacle>} page */
function heldBack(page) {
  if (page.total === 0) return [];
  const pods = page.items.map(({ pod, reason }) =>
    el("tr", {}, nameCell(pod), el("td", "prose", reason)),
  );
  return [
    el("h3", {}, "Pods that are held back"),
    table(["Pod", "Why"], pods),
    obstacles.pager(page),
  ];
}

stateField.addEventListener("change", () =>
  choose({ state: stateField.value === "live" ? "" : stateField.value }),
);
searchField.addEventListener("input", () => choose({ search: searchField.value }));
onAction("app", (app) => choose({ app }));
onAction("every-queue", () => {
  choose({ queue: "" });
  stateField.focus();
});
