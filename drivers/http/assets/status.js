// The top of the page: what kind of scheduler this is, whether it is well, and the main figures.

/** @import { Overview, Status } from "./replies.js" */
/** @import { Child } from "./dom.js" */

import { el, show } from "./dom.js";
import { badge, meter, tile } from "./parts.js";
import { count, counted, instant, percent, resourcesOf, usage } from "./units.js";

const RESOURCE_TILES = 3;
const VIOLATIONS_SHOWN = 5;

/** @param {Overview} overview */
export function drawStatus(overview) {
  const { status, now, version } = overview;
  const time = instant(now, overview);
  show(
    "subject",
    status.mode === "simulation" ? `A simulation, ${time} after its start` : `As of ${time}`,
  );
  show("badges", ...badges(status));
  show("notices", ...notices(status));
  show("tiles", ...tiles(overview));
  show("version", `Longshore ${version}`);
}

/** @param {Status} status */
function badges({ mode, role, unhealthy, unready, audit }) {
  const health = unready ? badge("warn", "Not ready") : badge("good", "Healthy");
  return [
    mode === "shadow" && badge("accent", "Shadow"),
    mode === "live" && (role === "leader" ? badge("accent", "Leader") : badge("warn", "Standby")),
    mode !== "simulation" && (unhealthy ? badge("bad", "Unhealthy") : health),
    audit && (audit.violations ? badge("bad", "Audit failed") : badge("good", "Audit passed")),
  ];
}

/** @param {Status} status */
function notices({
  mode,
  role,
  leader,
  unhealthy,
  unready,
  scheduling_paused,
  preemption_paused,
  audit,
}) {
  /** @param {string} tone @param {string} title @param {Child[]} rest */
  const notice = (tone, title, ...rest) =>
    el("div", `notice ${tone}`, el("strong", {}, title), " ", ...rest);
  const broken = audit?.first.slice(0, VIOLATIONS_SHOWN).map((text) => el("li", {}, text)) ?? [];
  return [
    unhealthy && notice("bad", "Unhealthy:", unhealthy),
    !!audit?.violations &&
      notice(
        "bad",
        `The audit found ${counted(audit.violations, "violation")}.`,
        el("ul", {}, ...broken),
      ),
    role === "standby" &&
      notice(
        "warn",
        "This replica is on standby.",
        leader ? `The leader is ${leader}.` : "No leader is known.",
      ),
    unready && notice("warn", "Not ready:", unready),
    scheduling_paused && notice("warn", "Scheduling is paused.", "Nothing new is placed."),
    preemption_paused && notice("warn", "Preemption is paused.", "Nothing is evicted."),
    mode === "shadow" &&
      notice("accent", "Shadow mode.", "Longshore decides, and writes nothing to the cluster."),
  ];
}

/** @param {Overview} overview */
function tiles(overview) {
  const { nodes, cordoned_nodes, capacity, apps, asks, placed, preempted } = overview;
  const resources = resourcesOf([capacity])
    .slice(0, RESOURCE_TILES)
    .map((resource) => {
      const { used, all, text } = usage(overview, resource);
      return tile(resource, percent(all && used / all), text, meter(all, { within: used }));
    });
  return [
    tile("Nodes", count(nodes), `${cordoned_nodes ? count(cordoned_nodes) : "none"} cordoned`),
    ...resources,
    tile("Apps running", count(apps.running), counted(asks.running, "ask")),
    tile("Apps waiting", count(apps.waiting), counted(asks.pending, "ask")),
    tile("Allocations so far", count(placed), `${preempted ? count(preempted) : "none"} preempted`),
  ];
}
