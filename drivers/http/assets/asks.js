// A table of asks, which under Kubernetes are pods.

/** @import { Ask, Page } from "./replies.js" */

import { el } from "./dom.js";
import { badge, link, nameCell, table, withReason } from "./parts.js";
import { amountList } from "./units.js";

const TONES = /** @type {const} */ ({ pending: "warn", running: "good", preempting: "bad" });

/**
 * @param {Page<Ask>} page
 * @param {("app" | "node")[]} links The columns that are not the same for all.
 * @param {string | null} known A reason that is not repeated.
 */
export function askTable({ items }, links, known = null) {
  const titles = links.map((kind) => (kind === "app" ? "App" : "Node"));
  const rows = items.flatMap((ask) => {
    const { name, pod, state, placeholder, request, reason } = ask;
    const row = el(
      "tr",
      {},
      nameCell(pod ?? name),
      el("td", {}, badge(TONES[state], state), " ", placeholder && badge("soft", "placeholder")),
      el("td", "prose", amountList(request)),
      ...links.map((kind) => el("td", {}, ask[kind] && link(kind, ask[kind]))),
    );
    return reason === known ? [row] : withReason(ask, row);
  });
  return table(["Ask", "State", "Request", ...titles], rows);
}
