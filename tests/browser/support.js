// Starts a workbench on a copy of a scenario, and a browser on it.
// `BROKERSIM` names the binary, and `CHROMIUM` a browser that is not on the path as `chromium`.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const BINARY = resolve(process.env.BROKERSIM ?? "target/debug/brokersim");
const BROWSER = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const TIMEOUT_MS = 180_000;

/** The test fails if the page logs an error, or asks anything of another server. */
export async function openWorkbench(test, scenario, options = {}) {
  const folder = mkdtempSync(join(tmpdir(), "workbench-"));
  const file = join(folder, basename(scenario));
  copyFileSync(scenario, file);
  const server = spawn(BINARY, ["serve", basename(file), "--no-open"], { cwd: folder });
  const browser = await chromium.launch({ executablePath: BROWSER });
  const faults = [];
  test.after(async () => {
    await browser.close();
    server.kill("SIGKILL");
    rmSync(folder, { recursive: true });
    assert.deepEqual(faults, []);
  });

  const [address] = await once(createInterface(server.stdout), "line");
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  page.setDefaultTimeout(TIMEOUT_MS);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(address).origin) faults.push(request.url());
  });
  await page.goto(address);
  await finished(page, "run");
  return { page, folder, file };
}

export function finished(page, command) {
  return page.locator(`#${command}-panel[data-status=done]`).waitFor({ state: "attached" });
}

/** Does `act`, and waits until the server has taken what the page then sends. */
export async function acting(page, act) {
  const hasAction = (response) => response.request().postDataJSON()?.action;
  const [response] = await Promise.all([page.waitForResponse(hasAction), act()]);
  await response.finished();
  // The page sends its next request only once it has shown this reply.
  await page.waitForRequest(/state/);
}

export function headline(page, command) {
  return page.locator(`#${command}-panel .conclusion > p`).first().innerText();
}

/** The JSON that a command line of the page prints. */
export function printedBy(commandLine, folder) {
  const env = { ...process.env, PATH: `${dirname(BINARY)}:${process.env.PATH}` };
  const script = `${commandLine} --json --quiet || [ $? -eq 1 ]`;
  return JSON.parse(execFileSync("bash", ["-c", script], { cwd: folder, env, maxBuffer: 1 << 28 }));
}

export function withoutBackticks(sentence) {
  return sentence.replaceAll("`", "");
}
