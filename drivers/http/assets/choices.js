// What the reader has chosen to see. It lives in the address, so that a link shows the same.

/** @typedef {"queue" | "state" | "search" | "app" | "nodes" | "cell" | "resource" | "level"} Choice */

const current = () => new URLSearchParams(location.hash.slice(1));

/** @param {Choice} name */
export const chosen = (name) => current().get(name) ?? "";

/** @param {Partial<Record<Choice, string>>} changes An empty value is the default. */
export function choose(changes) {
  const choices = current();
  for (const [name, value] of Object.entries(changes)) {
    if (value) choices.set(name, value);
    else choices.delete(name);
  }
  history.replaceState(null, "", `#${choices}`);
  reload();
}

/** Has every panel loaded again at once. */
export const reload = () => void dispatchEvent(new Event("hashchange"));

/** @param {() => void} handle */
export const onReload = (handle) => addEventListener("hashchange", handle);
