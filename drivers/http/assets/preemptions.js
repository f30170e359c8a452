// Who was evicted, and for whom.

/** @import { Overview, Page, Party, Preemption } from "./replies.js" */

import { get } from "./api.js";
import { choose, chosen } from "./choices.js";
import { byId, el, find, show } from "./dom.js";
import { PagedList } from "./paged.js";
import { empty, link, shortened, table } from "./parts.js";
import { count, instant } from "./units.js";

const list = new PagedList("preemptions", 6);
const searchField = find("preemption-search", HTMLInputElement);

/** @param {Overview} overview */
export async function loadPreemptions(overview) {
  if (overview.preempted === 0) return () => void (byId("evictions").hidden = true);
  const search = chosen("evicted");
  const page = await list.load((range) => get("preemptions", { search, ...range }));
  const isCut = !search && page.total < overview.preempted;
  return () => {
    byId("evictions").hidden = false;
    if (searchField.value !== search) searchField.value = search;
    show(
      "preemptions",
      page.total ? preemptionTable(page, overview) : empty("No preemption matches."),
      list.pager(page),
      isCut && el("p", "soft", `Only the last ${count(page.total)} are kept.`),
    );
  };
}

/** @param {Page<Preemption>} page @param {Overview} overview */
export function preemptionTable({ items }, overview) {
  const rows = items.map(({ time, node, victim, asker }) =>
    el(
      "tr",
      {},
      el("td", "soft", el("time", {}, instant(time, overview))),
      party(victim),
      asker ? party(asker) : el("td", {}, "a lowered maximum"),
      el("td", {}, link("node", node)),
    ),
  );
  return table(["Time", "Evicted", "For", "Node"], rows);
}

/** @param {Party} who */
const party = ({ app, ask, queue }) =>
  el("td", {}, link("app", app), el("small", "soft prose", `${shortened(ask)} in ${queue}`));

searchField.addEventListener("input", () =>
  choose({ evicted: searchField.value, "preemptions-page": "" }),
);
