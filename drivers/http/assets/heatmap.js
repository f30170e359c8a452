// The nodes as a grid of squares. The server merges neighbours, so its size has a bound.

/** @import { Cell, Heatmap, Overview } from "./replies.js" */

import { get } from "./api.js";
import { choose, chosen, openDialog } from "./choices.js";
import { byId, el, find, show } from "./dom.js";
import { count, counted, percent } from "./units.js";

const CELLS_MAX = 1000;
const COLUMNS_MIN = 16;
/** Columns for each row. */
const ASPECT = 1.8;

const grid = byId("heatmap");
const resourceField = find("node-resource", HTMLSelectElement);

const freeField = find("node-free", HTMLSelectElement);

/** @type {Heatmap} */
let map = { nodes: 0, nodes_per_cell: 1, resources: [], cells: [] };
/** The square that the keyboard or the pointer was last on. */
let cursor = 0;

const columns = () => Math.max(COLUMNS_MIN, Math.ceil(Math.sqrt(ASPECT * map.cells.length)));

/** @param {Overview} overview */
export async function loadHeatmap({ resources }) {
  const latest = await get("heatmap", { cells: CELLS_MAX });
  return () => {
    map = latest;
    const resource = map.resources.indexOf(chosen("resource"));
    const options = map.resources.map((name) => el("option", { value: name }, name));
    show("node-resource", el("option", { value: "" }, "Fullest"), ...options);
    const all = resources.toSorted().map((name) => el("option", { value: name }, name));
    show("node-free", el("option", { value: "" }, "With free…"), ...all);
    resourceField.selectedIndex = resource + 1;
    byId("no-nodes").hidden = map.nodes > 0;
    byId("node-map").hidden = byId("node-form").hidden = map.nodes === 0;
    grid.style.setProperty("--columns", String(columns()));
    show("heatmap", ...map.cells.map((cell, place) => square(cell, place, resource)));
    moveTo(cursor);
  };
}

/** @param {Cell} cell @param {number} place @param {number} resource Its index, or -1 for the fullest. */
function square(cell, place, resource) {
  const shares = cell.used
    .filter((_, index) => resource < 0 || index === resource)
    .filter((it) => it !== null);
  const used = Math.max(...shares);
  const kinds = [shares.length === 0 && "lacking", cell.cordoned > 0 && "cordoned"];
  return el("i", {
    id: `cell-${place}`,
    role: "option",
    class: kinds.filter(Boolean).join(" ") || false,
    style: used > 0 && `--used: ${Math.min(1, used).toFixed(2)}`,
    "aria-label": describe(cell),
  });
}

/** @param {Cell} cell */
function describe({ first, last, nodes, cordoned, used }) {
  const shares = used.flatMap((share, index) =>
    share === null ? [] : `${map.resources[index]} ${percent(share)}`,
  );
  if (cordoned > 0) shares.push(nodes === 1 ? "cordoned" : `${count(cordoned)} cordoned`);
  return `${nodes === 1 ? first : `${first} to ${last}`}: ${shares.join(", ")}`;
}

/** @param {number} place */
function moveTo(place) {
  cursor = Math.max(0, Math.min(place, map.cells.length - 1));
  grid.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
  grid.children[cursor]?.setAttribute("aria-selected", "true");
  grid.setAttribute("aria-activedescendant", `cell-${cursor}`);
  const cell = grid.matches(":hover, :focus") && map.cells[cursor];
  const scale =
    map.nodes_per_cell === 1
      ? "a node"
      : `${counted(map.nodes_per_cell, "node")}, in order of name`;
  show("readout", cell ? describe(cell) : `Each square is ${scale}.`);
}

/** By name, so that the link still means these nodes when others join. */
function openCell() {
  const cell = map.cells[cursor];
  if (cell)
    openDialog(cell.nodes === 1 ? { node: cell.first } : { from: cell.first, to: cell.last });
}

/** Returns whether the event was on a square. @param {Event} event */
function follow({ target }) {
  const place = [...grid.children].findIndex((child) => child === target);
  if (place >= 0) moveTo(place);
  return place >= 0;
}

grid.addEventListener("keydown", (event) => {
  const steps = new Map([
    ["ArrowLeft", -1],
    ["ArrowRight", 1],
    ["ArrowUp", -columns()],
    ["ArrowDown", columns()],
    ["Home", -Infinity],
    ["End", Infinity],
  ]);
  const step = steps.get(event.key);
  if (step) moveTo(cursor + step);
  else if (event.key === "Enter" || event.key === " ") openCell();
  else return;
  event.preventDefault();
});
grid.addEventListener("pointerover", follow);
grid.addEventListener("click", (event) => follow(event) && openCell());
for (const kind of ["focus", "blur", "pointerleave"])
  grid.addEventListener(kind, () => moveTo(cursor));
resourceField.addEventListener("change", () => choose({ resource: resourceField.value }));
byId("node-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const nodes = find("node-search", HTMLInputElement).value;
  if (nodes) openDialog({ nodes });
});
freeField.addEventListener("change", () => {
  openDialog({ free: freeField.value });
  freeField.selectedIndex = 0;
});
