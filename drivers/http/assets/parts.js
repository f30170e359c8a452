// The pieces that the panels are made of.

/** @import { Child } from "./dom.js" */
/** @import { App } from "./replies.js" */

import { button, el } from "./dom.js";
import { count } from "./units.js";

/** @param {string} text */
export const empty = (text) => el("p", "empty", text);

/** @param {"good" | "warn" | "bad" | "soft" | "accent"} tone @param {string} text */
export const badge = (tone, text) => el("span", `badge ${tone}`, text);

/** @param {App} app */
export function appBadge({ state, waiting }) {
  if (waiting) return badge("warn", "Waiting");
  if (["Failing", "Failed", "Rejected"].includes(state)) return badge("bad", state);
  return badge(state === "Running" ? "good" : "soft", state);
}

/** @param {string} title @param {string} value @param {Child[]} rest */
export const tile = (title, value, ...rest) =>
  el("div", "tile", title, el("strong", {}, value), ...rest);

/** @param {number} value @param {Child[]} rest */
export const numberCell = (value, ...rest) =>
  el("td", value ? "number" : "number soft", count(value), ...rest);

const NAME_CHARS_MAX = 80;

/** Names mostly differ at their ends, so a very long one loses its middle. @param {string} name */
export function shortened(name) {
  const [chars, half] = [[...name], NAME_CHARS_MAX / 2];
  if (chars.length <= NAME_CHARS_MAX) return name;
  return [...chars.slice(0, half), "…", ...chars.slice(-half)].join("");
}

/** @param {string} text */
export const nameCell = (text) => el("td", { class: "name", title: text }, shortened(text));

/**
 * Opens the dialog of an app or a node.
 * @param {"app" | "node"} kind
 * @param {string} name
 */
export const link = (kind, name, title = name) =>
  button(kind, name, { class: "link name", title }, shortened(name));

/**
 * The main reason stands out from the details that follow it.
 * @param {{reason: string | null, start: string | null}} waiter
 * @param {HTMLElement} row The one that it goes under.
 */
export function withReason({ reason, start }, row) {
  if (!reason) return [row];
  const [main, ...details] = reason.split(/(?<=;) /);
  const text = el("p", {}, main, " ", el("span", "soft", details.join(" ")));
  const outlook = start && el("p", {}, el("b", {}, "Start:"), " ", start);
  return [
    row,
    el("tr", "reason", el("td", { colspan: String(row.children.length) }, text, outlook)),
  ];
}

/**
 * @param {string[]} header One that starts with `#` is that of a column of numbers.
 * @param {HTMLElement[]} rows
 */
export function table(header, rows) {
  const titles = header.map((it) =>
    it.startsWith("#") ? el("th", "number", it.slice(1)) : el("th", {}, it),
  );
  const whole = el("table", {}, el("thead", {}, el("tr", {}, ...titles)), el("tbody", {}, ...rows));
  // On a narrow screen it scrolls sideways, which a keyboard can do only where it can focus.
  return el(
    "div",
    { class: "scroll", tabindex: whole.querySelector("button") ? false : "0" },
    whole,
  );
}

/**
 * Bars that all start at the left, the last on top.
 * @param {number} whole
 * @param {Record<string, number | undefined>} lengths By class.
 */
export function meter(whole, lengths) {
  const bars = Object.entries(lengths).map(([kind, length]) => {
    const share = length && Math.min(1, length / whole);
    return !!share && el("i", { class: kind, style: `width: ${(100 * share).toFixed(1)}%` });
  });
  return el("div", "meter", ...bars);
}
