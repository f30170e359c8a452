// The latest events as sentences. Like ones share a line, so that one large app hides no other.

/** @import { LoggedEvent, Overview } from "./replies.js" */

import { get } from "./api.js";
import { el, show } from "./dom.js";
import { empty } from "./parts.js";
import { counted, instant } from "./units.js";

/** @param {Overview} overview */
export async function loadEvents(overview) {
  const rows = (await get("activity")).map(({ event, times, first, last, is_cut }) => {
    const [tone, text] = sentence(event, times);
    const since =
      times > 1 &&
      (is_cut || first < last) &&
      `${is_cut ? "or more " : ""}since ${instant(first, overview)}`;
    const about = el(
      "span",
      {},
      event.app && el("b", {}, event.app),
      " ",
      text,
      " ",
      since && el("span", "soft", since),
    );
    return el(
      "li",
      {},
      el("time", "soft", instant(last, overview)),
      el("i", `swatch ${tone}`),
      about,
    );
  });
  return () =>
    show(
      "events",
      rows.length > 0 ? el("ol", "events", ...rows) : empty("Nothing has happened yet."),
    );
}

/**
 * @param {LoggedEvent} event
 * @param {number} times For how many like it the sentence stands. Only with 1 does it name asks and nodes.
 * @returns {[tone: string, text: string]}
 */
function sentence({ event, ask, name, node, queue, state, reason, placeholder, by }, times) {
  const asks = times === 1 ? ask : counted(times, placeholder ? "placeholder" : "ask");
  const nodes = times === 1 ? `node ${node}` : counted(times, "node");
  const pods = times === 1 ? name : counted(times, "pod");
  const where = times === 1 ? ` on ${node}` : "";
  const why = reason?.replace("node_removed", "node removed");
  switch (event) {
    case "app_added":
      return ["accent", `joined ${queue}`];
    case "app_state":
      return [state?.startsWith("Fail") ? "bad" : "soft", `is ${state}`];
    case "app_rejected":
      return ["bad", `was rejected: ${reason}`];
    case "app_removed":
      return ["soft", "was removed"];
    case "ask_added":
      return ["accent", `submitted ${asks}`];
    case "ask_rejected":
      return ["bad", `had ${asks} rejected: ${reason}`];
    case "ask_removed":
      return ["soft", `withdrew ${asks} (${why})`];
    case "ask_resized":
      return ["soft", `resized ${asks}`];
    case "allocated":
      return ["good", `started ${asks}${where}`];
    case "released":
      return reason === "finished"
        ? ["soft", `finished ${asks}${where}`]
        : ["warn", `released ${asks}${where} (${why})`];
    case "preempting":
      return ["bad", `loses ${asks} to ${by ? by.app : "a lowered maximum"}`];
    case "reserved":
      return ["warn", `reserved room for ${asks}${where}`];
    case "unreserved":
      return ["soft", `stopped reserving for ${asks}${where}`];
    case "node_added":
      return ["accent", `${nodes} joined`];
    case "node_updated":
      return ["soft", `${nodes} changed`];
    case "node_removed":
      return ["warn", `${nodes} left`];
    case "foreign_added":
      return ["soft", `another scheduler started ${pods}${where}`];
    case "foreign_removed":
      return ["soft", `${pods} of another scheduler ended${where}`];
    case "config":
      return ["accent", "the queue configuration was loaded"];
    default:
      return ["soft", [event.replaceAll("_", " "), queue].filter(Boolean).join(": ")];
  }
}
