// Makes reports and opens them in the browsers that CHROMIUM and FIREFOX name, or else in those on PATH.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BUILD = process.env.CUVET_TEST_BUILD ?? join(ROOT, "build");

export function programPath(name, variable) {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, name));
  const path = process.env[variable] ?? onPath.find(existsSync);
  assert(path, `install ${name}, or set ${variable}`);
  return path;
}

export function launchBrowser() {
  const executablePath = programPath("chromium", "CHROMIUM");
  // Chromium does not start as root with its sandbox on.
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid() !== 0, args: ["--disable-gpu"] });
}

const cuvet = (folder, ...words) => spawnSync(join(BUILD, "bin/cuvet"), words, { cwd: folder, encoding: "utf8" });

/** Reports on a trace, in a new folder below `parent`. */
export function reportOnTrace(parent, trace) {
  const folder = mkdtempSync(join(parent, "report-"));
  const done = cuvet(folder, "report", trace, "-o", "report.html");
  assert.equal(done.status, 0, done.stderr);
  return join(folder, "report.html");
}

/** Records a command on four simulated devices, and reports on it. */
export function reportOnRun(parent, ...command) {
  const trace = join(mkdtempSync(join(parent, "run-")), "trace");
  cuvet(parent, "record", "--simulate", "4", "--trace", trace, "--", ...command);
  return reportOnTrace(parent, trace);
}

/** Gives `use` the open page, and fails on any error, warning, dialog or request. */
export async function withPage(browser, file, use, { hash = "", colorScheme = "light", width = 1360 } = {}) {
  const page = await browser.newPage({ viewport: { width, height: 800 }, colorScheme });
  const address = pathToFileURL(file).href;
  const faults = [];
  page.on("console", (message) => faults.push(`console: ${message.text()}`));
  page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
  page.on("dialog", (dialog) => (faults.push(`dialog: ${dialog.message()}`), dialog.dismiss()));
  page.on("request", (request) => request.url().startsWith(address) || faults.push(`request: ${request.url()}`));
  try {
    await page.goto(address + hash);
    await use(page);
    await settled(page);
  } finally {
    await page.close();
    assert.deepEqual(faults, []);
  }
}

/** Waits until the page has followed its address and drawn itself. */
export const settled = (page) =>
  page.evaluate(
    () => new Promise((done) => setTimeout(() => requestAnimationFrame(() => requestAnimationFrame(done)))),
  );
