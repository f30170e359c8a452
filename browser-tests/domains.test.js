import { test } from "node:test";

import { assertAccessible, assertFitsAPhone, card, shared, shows, visit } from "./support.js";

const run = await shared([`${import.meta.dirname}/../examples/racks.yaml`, "--until", "30s"]);

test("the dashboard shows use by domain, at the level that the link names", async (t) => {
  const page = await visit(t, run.dashboard);
  const domains = card(page, "Domains");
  await shows(domains, "b1 / large 6 48 of 48", "b2 / medium 4 32 of 32", "b1 / small 2 0 of 16");
  await domains.getByRole("combobox").selectOption("block");
  await page.reload();
  await shows(domains, "b1 8 48 of 64");
  await assertAccessible(page);
  await assertFitsAPhone(page);
});
