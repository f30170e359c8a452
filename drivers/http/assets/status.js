// The top of the page: what kind of scheduler this is, whether it is well, and the main figures.

/** @import { Overview, Status } from "./replies.js" */
/** @import { Child } from "./dom.js" */

import { byId, el, show } from "./dom.js";
import { badge, meter, tile } from "./parts.js";
import { count, counted, instant, percent, usage } from "./units.js";

const RESOURCE_TILES = 3;
const VIOLATIONS_SHOWN = 5;
/** A scheduler that runs moves its clock twice a second. */
const STUCK_AFTER_MS = 20_000;

/** The scheduler's clock, and when it was first seen to show that. */
let clock = { now: 0, seen: 0 };

/** What the page last said of the scheduler's health no longer holds. @param {string} text */
export function drawOutage(text) {
  byId("outage").hidden = false;
  show("outage", text);
  show("badges", badge("bad", "Out of date"));
}

/** @param {Overview} overview */
export function drawStatus(overview) {
  const { now, version, isRelayed } = overview;
  if (now !== clock.now) clock = { now, seen: performance.now() };
  const isStuck =
    overview.status.mode !== "simulation" &&
    now > 0 &&
    performance.now() - clock.seen > STUCK_AFTER_MS;
  const unhealthy = overview.status.unhealthy ?? (isStuck ? "its clock has stopped" : null);
  const status = { ...overview.status, unhealthy };
  const time = instant(now, overview);
  show(
    "subject",
    status.mode === "simulation" ? `A simulation, ${time} after its start` : `As of ${time}`,
  );
  show("badges", ...badges(status, isRelayed));
  show("notices", ...notices(status));
  show("tiles", ...tiles(overview));
  show("version", `Longshore ${version}`);
}

/** @param {Status} status @param {boolean} isRelayed */
function badges({ mode, role, unhealthy, unready, refusal, audit }, isRelayed) {
  const leader = badge("accent", isRelayed ? "Standby, showing the leader" : "Leader");
  const health = unready ? badge("warn", "Not ready") : badge("good", "Healthy");
  return [
    mode === "shadow" && badge("accent", "Shadow"),
    mode === "live" && (role === "leader" ? leader : badge("warn", "Standby")),
    mode !== "simulation" && (unhealthy ? badge("bad", "Unhealthy") : health),
    refusal && badge("bad", "Configuration refused"),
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
  refusal,
  warnings,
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
    refusal && notice("bad", "The configuration was refused:", refusal),
    ...warnings.map((warning) => notice("warn", "The queues do not fit the cluster:", warning)),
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
  const { nodes, cordoned_nodes, apps, asks, placed, preempted } = overview;
  const resources = overview.resources.slice(0, RESOURCE_TILES).map((resource) => {
    const { used, all, text } = usage(overview, resource);
    return tile(resource, percent(all && used / all), text, meter(all, { within: used }));
  });
  return [
    tile("Nodes", count(nodes), `${cordoned_nodes ? count(cordoned_nodes) : "none"} cordoned`),
    ...resources,
    tile("Apps running", count(apps.running), counted(asks.running, "ask")),
    tile("Apps waiting", count(apps.waiting), counted(asks.pending, "ask")),
    tile("Asks placed", count(placed), `${preempted ? count(preempted) : "none"} preempted`),
  ];
}
