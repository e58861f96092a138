// Whole jobs on the workbench, in a real browser.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { acting, finished, headline, openWorkbench, printedBy, withoutBackticks } from "./support.js";

const ORDERS = "scenarios/orders.toml";
const original = readFileSync(ORDERS, "utf8");

const press = (page, name) => acting(page, () => page.getByRole("button", { name, exact: true }).first().click());
const openTab = (page, name) => page.getByRole("tab", { name }).click();
const worksCell = (page, design) => page.locator("[data-part=verdict] tr", { hasText: design }).locator("td").first();

async function turn(page, key, value) {
  const field = page.locator(`[name="${key}"]`);
  await field.fill(value);
  await acting(page, () => field.press("Enter"));
}

test("find why one queue fails, cure it, learn its capacity, and save", async (t) => {
  const { page, folder, file } = await openWorkbench(t, ORDERS);
  assert.equal(await worksCell(page, "selectors").innerText(), "no");
  assert.match(await page.locator(".problem").first().innerText(), /Page window blocked[^]*refunds/);

  await press(page, "Apply");
  await finished(page, "run");
  assert.equal(await worksCell(page, "selectors").innerText(), "yes");
  assert.match(await page.locator("[data-part=comparison]").innerText(), /works\s+no\s+yes/);
  const cured = await headline(page, "run");
  const unsaved = printedBy(await page.locator("#run-panel .export code").innerText(), folder);
  assert.equal(withoutBackticks(unsaved.verdict.reasons[0]), cured);

  await press(page, "Undo");
  await finished(page, "run");
  assert.equal(await worksCell(page, "selectors").innerText(), "no");
  await press(page, "Redo");

  await openTab(page, "Capacity");
  await page.locator("#capacity-panel select").selectOption("selectors");
  await press(page, "Find the capacity");
  await finished(page, "capacity");
  const capacity = await headline(page, "capacity");
  const download = page.waitForEvent("download");
  await page.locator("#capacity-panel .export a").click();
  assert.match(readFileSync(await (await download).path(), "utf8"), /^<!DOCTYPE html>[^]*times today's traffic/);

  await page.getByRole("button", { name: "Save…" }).click();
  assert.deepEqual(await page.locator("#patch ins").allTextContents(), ['+layout = "per-consumer"\n']);
  assert.equal(readFileSync(file, "utf8"), original);
  await press(page, "Save");
  assert.equal(readFileSync(file, "utf8"), original.replace('"selectors"\n', '"selectors"\nlayout = "per-consumer"\n'));
  assert.deepEqual(printedBy("brokersim run orders.toml", folder), unsaved);
  const saved = printedBy("brokersim capacity orders.toml --design selectors", folder);
  assert.equal(withoutBackticks(saved.reasons[0]), capacity);
});

test("an answer is provisional until the judge has spoken, and work can be stopped", async (t) => {
  const { page } = await openWorkbench(t, ORDERS);
  await turn(page, "traffic", "8");
  await page.locator("#run-panel").getByText("Provisional: one replication").waitFor();
  await press(page, "Stop");
  await page.locator("#run-panel[data-status^=stopped]").waitFor();

  await turn(page, "traffic", "");
  await openTab(page, "Stress");
  await press(page, "Try the failures");
  await page.locator("#stress-panel progress").waitFor();
  await press(page, "Stop");
  await page.locator("#stress-panel[data-status=stopped]").waitFor();
});

test("advice becomes a design, and a failure of stress a part of the scenario", async (t) => {
  const { page } = await openWorkbench(t, ORDERS);
  await openTab(page, "Advice");
  await press(page, "Search for a design");
  await finished(page, "advise");
  await press(page, "Add the design");
  await finished(page, "run");
  assert.equal(await worksCell(page, "-advised").innerText(), "yes");

  await openTab(page, "Stress");
  
  await press(page, "Try the failures");
  await finished(page, "stress");
  const offer = page.locator("#stress-panel .offer", { hasText: "refunds offline" });
  await acting(page, () => offer.getByRole("button").click());
  assert.equal(await page.locator("#stress-panel").getAttribute("data-status"), "outdated");
  // Every design has the failure, so the control for all designs shows it.
  assert.match(await page.locator('[name="consumer.refunds.offline"]').inputValue(), /^\d+s-\d+s$/);
});

test("the text shows a mistake at its line, survives a reload, and follows the file", async (t) => {
  const { page, file } = await openWorkbench(t, ORDERS);
  await openTab(page, "Text");
  const text = page.locator("#text");
  await acting(page, () => text.fill(original.replace("cores = 4", "core = 4")));
  assert.equal(await page.locator(".at-fault").innerText(), "16");
  assert.match(await page.locator("#mistake").innerText(), /unknown key `core`/);

  const edited = original.replace("cores = 4", "cores = 2");
  await text.fill(edited);
  await page.reload();
  await page.waitForFunction((wanted) => document.querySelector("#text").value === wanted, edited);

  writeFileSync(file, original.replace("max = 100", "max = 50"));
  await page.getByText("The file has changed on disk").waitFor();
  assert.equal(await text.inputValue(), edited.replace("max = 100", "max = 50"));
});

test("the keyboard alone turns a control, reads and zooms a chart, and saves", async (t) => {
  const { page, file } = await openWorkbench(t, ORDERS, { colorScheme: "dark" });
  const tabTo = async (selector) => {
    for (let presses = 0; presses < 100; presses++) {
      await page.keyboard.press("Tab");
      if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
    }
    assert.fail(`Tab does not reach ${selector}`);
  };
  await tabTo('[name="consumer.refunds.count"]');
  await acting(page, () => page.keyboard.press("ArrowUp"));
  await finished(page, "run");

  await tabTo("#depth .plot");
  const secondsAfter = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    await page.evaluate(() => new Promise(requestAnimationFrame));
    return parseFloat(await page.locator("#timelines .u-value").first().innerText());
  };
  const start = await secondsAfter("ArrowRight");
  const further = await secondsAfter(...Array(10).fill("ArrowRight"));
  const zoomed = await secondsAfter("+", ...Array(10).fill("ArrowRight"));
  assert.ok(Math.abs(further - start - 20) < 2, `${start} to ${further}`);
  assert.ok(Math.abs(zoomed - further - 10) < 2, `${further} to ${zoomed}`);

  await tabTo('[name="consumer.refunds.prefetch"]');
  await page.keyboard.type("33");
  await page.keyboard.press("Control+s");
  await page.getByRole("dialog").waitFor();
  await acting(page, () => page.keyboard.press("Enter"));
  assert.match(readFileSync(file, "utf8"), /'refund'"\ncount = 5\nprefetch = 33\n/);
});

test("names stay text, and the page fits a phone", async (t) => {
  const { page } = await openWorkbench(t, "tests/data/odd-names.toml", { viewport: { width: 390, height: 800 } });
  assert.match(await page.locator("aside").innerText(), /</);
  assert.match(await page.locator("#timelines").innerText(), /</);
  for (const tab of ["Answer", "Flow"]) {
    await openTab(page, tab);
    assert.equal(await page.locator("body :is(script, img, b, i)").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  }
  assert.ok((await page.locator("#flow-panel figure").count()) > 0);
});
