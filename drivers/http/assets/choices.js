// What the reader has chosen to see. It lives in the address, so that a link shows the same.

/** @typedef {"app" | "node" | "nodes" | "from" | "to" | "free"} DialogChoice */
/** @typedef {DialogChoice | "queue" | "state" | "search" | "resource" | "level" | "evicted" | `${string}-page`} Choice */

/** @type {Choice[]} */
const OF_DIALOG = ["app", "node", "nodes", "from", "to", "free", "details-page", "history-page"];
const NO_DIALOG = Object.fromEntries(OF_DIALOG.map((name) => [name, ""]));

const current = () => new URLSearchParams(location.hash.slice(1));

/** @param {Choice} name */
export const chosen = (name) => current().get(name) ?? "";

/** @param {Partial<Record<Choice, string>>} changes An empty value is the default. */
function address(changes) {
  const choices = current();
  for (const [name, value] of Object.entries(changes)) {
    if (value) choices.set(name, value);
    else choices.delete(name);
  }
  return `#${choices}`;
}

/** @param {Partial<Record<Choice, string>>} changes */
export function choose(changes) {
  history.replaceState(history.state, "", address(changes));
  reload();
}

/** How many steps back the page was without a dialog. 0 if a link led straight to one. */
const depth = () => Number(history.state);

/**
 * Each dialog is a step in the browser's history, so that Back closes it.
 * @param {Partial<Record<DialogChoice, string>>} what
 */
export function openDialog(what) {
  const isLinked = depth() === 0 && OF_DIALOG.some(chosen);
  history.pushState(isLinked ? 0 : depth() + 1, "", address({ ...NO_DIALOG, ...what }));
  reload();
}

export function closeDialog() {
  const steps = depth();
  history.replaceState(0, "", address(NO_DIALOG));
  if (steps > 0) history.go(-steps);
  reload();
}

/** Has every panel loaded again at once. */
export const reload = () => void dispatchEvent(new Event("hashchange"));

/** @param {() => void} handle */
export const onReload = (handle) => addEventListener("hashchange", handle);
