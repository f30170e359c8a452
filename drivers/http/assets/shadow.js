// In shadow mode: where Longshore's decisions differ from those of the scheduler in charge.

/** @import { Finding, Overview } from "./replies.js" */

import { get } from "./api.js";
import { byId, el, show } from "./dom.js";
import { PagedList, slice } from "./paged.js";
import { badge, empty, nameCell, table } from "./parts.js";
import { count, instant } from "./units.js";

const list = new PagedList("findings", 6);

/** @param {Overview} overview */
export async function loadShadow(overview) {
  if (overview.status.mode !== "shadow") return () => void (byId("shadow").hidden = true);
  const { totals, findings } = await get("shadow");
  const page = await list.load((range) => slice(findings, range));
  const sums = Object.entries(totals).map(([kind, total]) =>
    el("li", {}, el("b", {}, count(total)), ` ${inWords(kind)}`),
  );
  const rows = page.items.map((finding) => row(finding, overview));
  return () => {
    byId("shadow").hidden = false;
    const latest = page.total
      ? table(["Time", "Longshore", "Pod", "Why"], rows)
      : empty("No difference so far.");
    show("findings", el("ul", "legend", ...sums), latest, list.pager(page));
  };
}

/** @param {string} kind */
const inWords = (kind) => kind.replaceAll("_", " ");

/** @param {Finding} finding @param {Overview} overview */
function row({ time, kind, pod, node, for: asker, reason, open }, overview) {
  const context = [node && `on ${node}`, asker && `for ${asker}`, open && "still open"]
    .filter(Boolean)
    .join(", ");
  return el(
    "tr",
    {},
    el("td", "soft", el("time", {}, instant(time, overview))),
    el("td", {}, badge(open ? "warn" : "soft", inWords(kind))),
    nameCell(pod),
    el("td", "prose", reason, " ", context && el("span", "soft", `(${context})`)),
  );
}
