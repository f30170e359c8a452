// A headless Chromium that can reach only loopback and files.

/** @import { Browser, BrowserContextOptions } from "playwright-core" */

import { chromium } from "playwright-core";

/** Only a test that fails waits this long. */
export const PATIENCE_MS = 60_000;

export const launch = () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });

/**
 * A fresh tab, and a list of what goes wrong in it: errors, breaches of its Content-Security-Policy,
 * pop-ups, and requests for anything but `url` or, if that is a server, its paths.
 * @param {Browser} browser
 * @param {string} url
 * @param {BrowserContextOptions} options
 */
export async function openTab(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 }, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("dialog", (dialog) => dialog.dismiss().then(() => faults.push("a pop-up")));
  page.on(
    "request",
    (request) => request.url().startsWith(url.split("#")[0]) || faults.push(request.url()),
  );
  await page.goto(url);
  return { page, faults };
}
