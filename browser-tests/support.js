// What the tests share. Each file of them has one browser.

/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */

import assert from "node:assert/strict";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import axe from "axe-core";

import { PATIENCE_MS, launch, openTab } from "./browser.js";
import { simulate } from "./simulation.js";

const browser = await launch();
after(() => browser.close());

/** A simulation for all the tests of a file. @type {typeof simulate} */
export async function shared(args, files) {
  const run = await simulate(args, files);
  after(run.stop);
  return run;
}

/**
 * Opens a page, and fails the test if anything goes wrong in it.
 * @param {TestContext} test
 * @param {string} url
 * @param {BrowserContextOptions & {expected?: RegExp}} options `expected` matches errors that the test provokes.
 */
export async function visit(test, url, { expected, ...options } = {}) {
  const { page, faults } = await openTab(browser, url, options);
  test.after(async () => {
    await page.unrouteAll({ behavior: "ignoreErrors" });
    await page.close();
    assert.deepEqual(
      faults.filter((fault) => !expected?.test(fault)),
      [],
    );
  });
  return page;
}

/** @param {Page} page @param {string} name */
export const card = (page, name) => page.getByRole("region", { name, exact: true });

/** @param {Page} page @param {string} title */
export const tile = (page, title) => page.locator(".tile", { hasText: title });

/** Repeats an assertion until it holds. @param {() => Promise<unknown> | unknown} check */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/**
 * Waits until a visible element has all these texts. Runs of white space count as one space.
 * @param {Locator} element
 * @param {(string | RegExp)[]} texts
 */
export async function shows(element, ...texts) {
  await element.waitFor();
  await eventually(async () => {
    const shown = (await element.innerText()).replace(/\s+/g, " ");
    for (const text of texts) {
      assert(
        typeof text === "string" ? shown.includes(text) : text.test(shown),
        `no ${text} in: ${shown}`,
      );
    }
  });
}

/** Checks WCAG 2.2 AA, contrast included, in light and in dark. @param {Page} page */
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  const backgrounds = new Set();
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    await page.emulateMedia({ colorScheme });
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];
    // One square of the heat map stands for all, which are slow to check.
    const context = { exclude: ["#heatmap > :not(:first-child)"] };
    /** @type {axe.AxeResults} */
    const { violations } = await page.evaluate(
      `axe.run(${JSON.stringify(context)}, ${JSON.stringify({ runOnly, preload: false, resultTypes: ["violations"] })})`,
    );
    const found = violations.flatMap(({ nodes }) =>
      nodes.map((node) => `${node.html}: ${node.failureSummary}`),
    );
    assert.deepEqual(found, [], colorScheme);
  }
  assert.equal(backgrounds.size, 2);
}

/** Checks that a phone need not scroll the page sideways. @param {Page} page */
export async function assertFitsAPhone(page) {
  await page.setViewportSize({ width: 360, height: 740 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
}
