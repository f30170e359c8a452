// The apps, the waiting ones first, each with its reason.

/** @import { App, Obstacle, Overview, Page } from "./replies.js" */

import { get } from "./api.js";
import { askTable } from "./asks.js";
import { choose, chosen } from "./choices.js";
import { button, el, find, onAction, show } from "./dom.js";
import { PagedList } from "./paged.js";
import { appBadge, empty, link, nameCell, numberCell, table, withReason } from "./parts.js";
import { span } from "./units.js";

const apps = new PagedList("apps", 8);
const pods = new PagedList("pods", 5);
const obstacles = new PagedList("obstacles", 5);
const stateField = find("app-state", HTMLSelectElement);
const searchField = find("app-search", HTMLInputElement);

/** @param {Overview} overview */
export async function loadApps({ now }) {
  const search = chosen("search");
  // Whoever looks for a name wants it in any state.
  const filter = { queue: chosen("queue"), state: chosen("state") || (search && "all"), search };
  const isFiltered = Object.values(filter).some(Boolean);
  const [page, found, held] = await Promise.all([
    apps.load((range) => get("apps", { ...filter, ...range })),
    search.trim() ? pods.load((range) => get("asks", { search, ...range })) : null,
    obstacles.load((range) => get("obstacles", { search, ...range })),
  ]);
  return () => {
    stateField.value = filter.state || "live";
    if (searchField.value !== search) searchField.value = search;
    const clear = { class: "chip", "aria-label": `Stop showing only ${filter.queue}` };
    show("app-queue", filter.queue && button("every-queue", "", clear, filter.queue));
    const list = page.total
      ? table(
          ["App", "Queue", "State", "#Running", "#Pending", "#Age"],
          page.items.flatMap((app) => rows(app, now)),
        )
      : empty(isFiltered ? "No app matches." : "No app is running or waiting.");
    const matches = found?.total
      ? [
          el("h3", {}, "Pods and asks that match"),
          askTable(found, ["app", "node"]),
          pods.pager(found),
        ]
      : [];
    show("apps", list, apps.pager(page), ...matches, ...heldBack(held));
  };
}

/** @param {App} app @param {number} now */
function rows(app, now) {
  const { id, queue, user, submitted, finished, running_asks, pending_asks } = app;
  const figures = el(
    "tr",
    {},
    el("td", {}, link("app", id, user ? `${id}, of ${user}` : id)),
    el("td", { class: "name soft", title: queue ?? false }, queue),
    el("td", {}, appBadge(app)),
    numberCell(running_asks),
    numberCell(pending_asks),
    el("td", "number", span((finished ?? now) - submitted)),
  );
  return withReason(app, figures);
}

/** Pods that have not reached the engine, and so may belong to no app. @param {Page<Obstacle>} page */
function heldBack(page) {
  if (page.total === 0) return [];
  const lines = page.items.map(({ pod, reason }) =>
    el("tr", {}, nameCell(pod), el("td", "prose", reason)),
  );
  return [
    el("h3", {}, "Pods that are held back"),
    table(["Pod", "Why"], lines),
    obstacles.pager(page),
  ];
}

const TOP = { "apps-page": "", "pods-page": "", "obstacles-page": "" };
stateField.addEventListener("change", () => {
  const isDefault = stateField.value === "live" && !chosen("search");
  choose({ state: isDefault ? "" : stateField.value, ...TOP });
});
searchField.addEventListener("input", () => choose({ search: searchField.value, ...TOP }));
onAction("queue", (path) => choose({ queue: chosen("queue") === path ? "" : path, ...TOP }));
onAction("every-queue", () => {
  choose({ queue: "", ...TOP });
  stateField.focus();
});
