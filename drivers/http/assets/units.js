// Numbers rounded for reading, in the forms that the terminal uses.

/** @import { Amounts, Overview } from "./replies.js" */

const USUAL_RESOURCES = ["cpu", "memory", "nvidia.com/gpu"];
const BYTE_SUFFIXES = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const exact = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });
const tenths = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

/** @param {number} number */
export const count = (number) => exact.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * Never `0%` for something, or `100%` for less than all.
 * @param {number} fraction
 */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.001) return "<0.1%";
  return `${tenths.format(100 * (fraction > 0.999 && fraction < 1 ? 0.999 : fraction))}%`;
}

/**
 * The two largest units, as in `1h05m`.
 * @param {number} seconds
 */
export function span(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  /** @param {number} large @param {string} unit @param {number} small @param {string} subunit */
  const pair = (large, unit, small, subunit) =>
    `${Math.floor(whole / large)}${unit}${String(Math.floor((whole % large) / small)).padStart(2, "0")}${subunit}`;
  if (whole < 60) return `${whole}s`;
  if (whole < 3600) return pair(60, "m", 1, "s");
  return whole < 86_400 ? pair(3600, "h", 60, "m") : pair(86_400, "d", 3600, "h");
}

/** @param {number} seconds @param {Overview} overview */
export const instant = (seconds, { status }) =>
  status.mode === "simulation" ? span(seconds) : new Date(1000 * seconds).toLocaleTimeString();

/** @param {string} resource @param {number} value */
export function amount(resource, value) {
  const [plain = ""] = resource.split("@");
  const isBytes = plain === "memory" || plain.endsWith("storage") || plain.startsWith("hugepages-");
  if (!isBytes || value < 1024) return count(value);
  const power = Math.floor(Math.log2(value) / 10);
  return tenths.format(value / 1024 ** power) + BYTE_SUFFIXES[power];
}

/**
 * A resource may be called anything, even `constructor`.
 * @param {Amounts | null} amounts
 * @param {string} resource
 */
export const entry = (amounts, resource) =>
  amounts && Object.hasOwn(amounts, resource) ? amounts[resource] : undefined;

/**
 * The resources that any of these name, the usual ones first.
 * @param {(Amounts | null)[]} lists
 */
export function resourcesOf(lists) {
  const names = new Set(lists.flatMap((amounts) => Object.keys(amounts ?? {})));
  return [...USUAL_RESOURCES.filter((name) => names.delete(name)), ...[...names].sort()];
}

/** @param {Amounts} amounts */
export const amountList = (amounts) =>
  resourcesOf([amounts])
    .map((name) => `${amount(name, entry(amounts, name) ?? 0)} ${name}`)
    .join(", ");

/**
 * What Longshore and other schedulers together hold of a node or the cluster.
 * @param {{capacity: Amounts, allocated: Amounts, foreign: Amounts}} holder
 * @param {string} resource
 */
export function usage({ capacity, allocated, foreign }, resource) {
  const used = (entry(allocated, resource) ?? 0) + (entry(foreign, resource) ?? 0);
  const all = entry(capacity, resource) ?? 0;
  return { used, all, text: `${amount(resource, used)} of ${amount(resource, all)}` };
}
