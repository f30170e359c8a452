// Lists that are shown a page at a time.

/** @import { Page } from "./replies.js" */

import { choose, chosen } from "./choices.js";
import { button, el, onAction } from "./dom.js";
import { count } from "./units.js";

export class PagedList {
  #action;
  #limit;
  /** @type {`${string}-page`} */
  #choice;
  /** From 1. */
  #shown = 1;

  /** @param {string} name @param {number} limit The rows of one page. */
  constructor(name, limit) {
    this.#action = `turn-${name}`;
    this.#choice = `${name}-page`;
    this.#limit = limit;
    onAction(this.#action, (step) => {
      this.#shown = Math.max(1, this.#shown + Number(step));
      choose({ [this.#choice]: this.#shown > 1 ? String(this.#shown) : "" });
    });
  }

  /**
   * The page that the address names, or the last one if the list has shrunk below that.
   * @template T
   * @param {(range: {offset: number, limit: number}) => Promise<Page<T>> | Page<T>} ask
   */
  async load(ask) {
    const limit = this.#limit;
    const wanted = Number(/^[1-9]\d{0,8}$/.exec(chosen(this.#choice)) ?? 1);
    const page = await ask({ offset: (wanted - 1) * limit, limit });
    this.#shown = Math.min(wanted, Math.max(1, Math.ceil(page.total / limit)));
    return this.#shown === wanted ? page : ask({ offset: (this.#shown - 1) * limit, limit });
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
