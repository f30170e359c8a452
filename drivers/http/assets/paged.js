// Lists that are shown a page at a time.

/** @import { Page } from "./replies.js" */

import { reload } from "./choices.js";
import { button, el, onAction } from "./dom.js";
import { count } from "./units.js";

export class PagedList {
  #action;
  #limit;
  #offset = 0;
  #subject = "";

  /** @param {string} name @param {number} limit The rows of one page. */
  constructor(name, limit) {
    this.#action = `turn-${name}`;
    this.#limit = limit;
    onAction(this.#action, (step) => {
      this.#offset = Math.max(0, this.#offset + Number(step) * limit);
      reload();
    });
  }

  /**
   * The page that the reader is at, or the last one if the list has shrunk below that.
   * @template T
   * @param {object} subject When it changes, the list starts from the top.
   * @param {(range: {offset: number, limit: number}) => Promise<Page<T>> | Page<T>} ask
   */
  async load(subject, ask) {
    const [key, limit] = [JSON.stringify(subject), this.#limit];
    if (key !== this.#subject) [this.#subject, this.#offset] = [key, 0];
    const page = await ask({ offset: this.#offset, limit });
    const last = Math.max(0, Math.ceil(page.total / limit) - 1) * limit;
    if (this.#offset <= last) return page;
    this.#offset = last;
    return ask({ offset: last, limit });
  }

  /**
   * Nothing if all fits on one page.
   * @param {Page<unknown>} page
   */
  pager({ total, offset, items }) {
    const end = offset + items.length;
    /** @param {string} step @param {string} label @param {boolean} isPossible */
    const turn = (step, label, isPossible) =>
      button(this.#action, step, { "aria-disabled": !isPossible && "true" }, label);
    const range = el("span", "soft", `${count(offset + 1)}–${count(end)} of ${count(total)}`);
    return (
      total > items.length &&
      el("p", "pager", range, turn("-1", "Previous", offset > 0), turn("1", "Next", end < total))
    );
  }
}

/**
 * One page of a list that is already here.
 * @template T
 * @param {T[]} all
 * @param {{offset: number, limit: number}} range
 * @returns {Page<T>}
 */
export const slice = (all, { offset, limit }) => ({
  total: all.length,
  offset,
  items: all.slice(offset, offset + limit),
});
