// Use by domain of the network, such as a rack. A cluster without levels has no such panel.

/** @import { Domain, Overview } from "./replies.js" */

import { get } from "./api.js";
import { choose, chosen } from "./choices.js";
import { byId, el, find, show } from "./dom.js";
import { PagedList } from "./paged.js";
import { empty, meter, nameCell, numberCell, table } from "./parts.js";
import { usage } from "./units.js";

const RESOURCES_SHOWN = 3;

const list = new PagedList("domains", 10);
const levelField = find("domain-level", HTMLSelectElement);

/** @param {Overview} overview */
export async function loadDomains({ levels, resources: all }) {
  const level = levels.find((it) => it === chosen("level")) ?? levels.at(-1);
  if (level === undefined) return () => void (byId("network").hidden = true);
  const page = await list.load((range) => get("domains", { level, ...range }));
  const resources = all.slice(0, RESOURCES_SHOWN);
  return () => {
    byId("network").hidden = false;
    show("domain-level", ...levels.map((name) => el("option", { value: name }, name)));
    levelField.value = level;
    const rows = page.items.map((domain) => row(domain, resources));
    const body = page.total
      ? table(["Domain", "#Nodes", ...resources], rows)
      : empty("No node has the labels of these levels.");
    show("domains", body, list.pager(page));
  };
}

/** @param {Domain} domain @param {string[]} resources */
function row({ path, nodes, capacity, used: allocated }, resources) {
  const gauges = resources.map((resource) => {
    const { used, all, text } = usage({ capacity, allocated, foreign: {} }, resource);
    return el("td", "gauge", el("p", {}, text), meter(all, { within: used }));
  });
  return el("tr", {}, nameCell(path.join(" / ")), numberCell(nodes), ...gauges);
}

levelField.addEventListener("change", () =>
  choose({ level: levelField.value, "domains-page": "" }),
);
