// Builds and updates the page. Nothing here parses markup, so a name can only ever be text.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | false | undefined>} Attributes */

const INVISIBLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
/** @type {Record<string, string>} */
const SHORT_ESCAPES = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/**
 * Spells out control characters and direction overrides, as the terminal does.
 * @param {string} text
 */
const printable = (text) =>
  text.replace(INVISIBLE, (c) => SHORT_ESCAPES[c] ?? `\\u{${c.charCodeAt(0).toString(16)}}`);

/** @param {Child[]} children */
const nodesOf = (children) =>
  children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(printable(child)) : child;
  });

/** @param {HTMLElement} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  // The Content-Security-Policy allows styles only through the object model.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, name === "title" ? printable(value) : value);
}

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const named = typeof attributes === "string" ? { class: attributes || false } : attributes;
  for (const [name, value] of Object.entries(named)) {
    if (typeof value === "string") setAttribute(element, name, value);
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`#${id} is no ${type.name}`);
}

/** @param {string} id */
export const byId = (id) => find(id, HTMLElement);

/**
 * Gives an element these children. It touches only what differs, so that an update keeps the
 * reader's selection and scrolling, and the focus follows its button to another row.
 * @param {string} id
 * @param {Child[]} children
 */
export function show(id, ...children) {
  const [parent, focused] = [byId(id), document.activeElement];
  const { action, value } =
    focused instanceof HTMLElement && parent.contains(focused) ? focused.dataset : {};
  reconcile(parent, nodesOf(children));
  if (action === undefined) return;
  const twins = [...parent.querySelectorAll("button")].filter((it) => it.dataset.action === action);
  twins.find((it) => it.dataset.value === value)?.focus({ preventScroll: true });
}

/** @param {Element} parent @param {Node[]} wanted */
function reconcile(parent, wanted) {
  const present = [...parent.childNodes];
  wanted.forEach((node, place) => {
    const old = present[place];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (
      old instanceof HTMLElement &&
      node instanceof HTMLElement &&
      old.tagName === node.tagName
    ) {
      for (const name of old.getAttributeNames()) {
        if (!node.hasAttribute(name)) old.removeAttribute(name);
      }
      for (const { name, value } of node.attributes) {
        if (old.getAttribute(name) !== value) setAttribute(old, name, value);
      }
      reconcile(old, [...node.childNodes]);
    } else old.replaceWith(node);
  });
  present.slice(wanted.length).forEach((node) => node.remove());
}

/**
 * A button whose presses go to the handler that `onAction` has for `action`.
 * @param {string} action
 * @param {string} value
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export const button = (action, value, attributes, ...children) =>
  el(
    "button",
    { type: "button", "data-action": action, "data-value": value, ...attributes },
    ...children,
  );

/** @param {string} action @param {(value: string, pressed: HTMLButtonElement) => void} handle */
export function onAction(action, handle) {
  document.addEventListener("click", ({ target }) => {
    const pressed = target instanceof Element ? target.closest("button") : null;
    if (pressed?.dataset.action === action && pressed.ariaDisabled !== "true") {
      handle(pressed.dataset.value ?? "", pressed);
    }
  });
}
