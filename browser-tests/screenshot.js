// Usage: browser-tests/run screenshot PREFIX [SIMULATE_ARG...]
// Writes PREFIXdashboard.png and PREFIXreport.png. Input files need absolute paths.

import { launch, openTab } from "./browser.js";
import { simulate } from "./simulation.js";

const [prefix, ...args] = process.argv.slice(2);
const [browser, run] = await Promise.all([launch(), simulate(args)]);
for (const [name, url] of Object.entries({ dashboard: run.dashboard, report: run.report })) {
  const { page } = await openTab(browser, url, { viewport: { width: 1360, height: 600 } });
  await page.locator(".tile").first().waitFor();
  await page.screenshot({ path: `${prefix}${name}.png`, fullPage: true });
}
await Promise.all([browser.close(), run.stop()]);
