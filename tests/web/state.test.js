// The address, the search and the keyboard, mostly on a job of several processes. tests/test_profile.py runs this.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { ROOT, launchBrowser, reportOnRun, reportOnTrace, settled, withPage } from "./browser.js";
import { viewsInFirefox } from "./firefox.js";
import { click, countOf, press, textOf, tour } from "./reader.js";

const folder = mkdtempSync(join(tmpdir(), "cuvet-report-"));
const browser = await launchBrowser();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const SCRIPT = join(ROOT, "tests/web/ranks.py");
const job = reportOnRun(folder, process.env.PYTHON ?? "python3", "-S", SCRIPT);
const torch = reportOnTrace(folder, join(ROOT, "tests/fixtures/traces/torch_missing_wait.cuvet.zst"));

const menu = (page, label) => page.locator(`select[aria-label=${label}]:visible`);
const choiceOf = (page, label) => menu(page, label).evaluate((select) => select.selectedOptions[0].text);
const errors = (page) => page.locator(".entry.error:visible .entry-head b").allInnerTexts();
const search = (page, text) => page.locator("input[type=search]:visible").fill(text);
const rowCount = async (page) => parseInt((await textOf(page, ".toolbar output")).replace(",", ""));
const addressSettled = (page) => page.evaluate(() => new Promise((done) => setTimeout(done, 100)));

async function chooseRank(page, rank) {
  const options = await menu(page, "Process").locator("option").allInnerTexts();
  await menu(page, "Process").selectOption({ index: options.findIndex((text) => text.startsWith(`rank ${rank}`)) });
}

test("every view of several processes", () =>
  withPage(browser, job, async (page) => assert.match(await tour(page), /rank 0.*rank 1.*rank 2/s)));

test("every view in Firefox", async () => {
  const { faults, texts, inkedPixels } = await viewsInFirefox(job);
  assert.deepEqual(faults, []);
  const signs = [/stream-race/, /stream S2/, /Held at the peak/, /cuMemAlloc\(/, /Calls by function/];
  signs.forEach((sign, view) => assert.match(texts[view], sign));
  assert(inkedPixels > 1000);
});

test("a process that is chosen in one view is the one in all, and after a reload", () =>
  withPage(browser, job, async (page) => {
    await press(page, "3");
    await chooseRank(page, 2);
    await page.reload();
    for (const view of ["Memory", "Calls", "Statistics", "Timeline", "Findings"]) {
      await click(page, `.tabs >> text=${view}`);
      assert.match(await choiceOf(page, "Process"), /^rank 2/, view);
      if (view === "Calls") assert.equal(await countOf(page, ".call.error"), 1);
      if (view === "Timeline") assert.equal(await countOf(page, ".label.process"), 1);
    }
    assert.deepEqual(await errors(page), ["stream-race"]);
    assert.match(await textOf(page, ".facts"), /rank 2/);
    await click(page, "text=Show all");
    assert.equal((await errors(page)).length, 3);
  }));

test("a finding of two ranks is marked in both", () =>
  withPage(browser, job, async (page) => {
    await click(page, ".entry >> text=stream-race");
    await click(page, "text=Show on timeline");
    assert.deepEqual((await textOf(page, ".marks")).match(/rank \d/g), ["rank 0", "rank 0", "rank 2", "rank 2"]);
  }));

test("the address names what the screen shows, through filters, Esc and Back", () =>
  withPage(browser, job, async (page) => {
    await click(page, ".entry >> text=stream-race");
    await search(page, "double-free");
    await addressSettled(page);
    assert.equal(page.url(), await page.locator(".entry[aria-current]").evaluate((entry) => entry.href));
    await click(page, ".facts a");
    assert.match(await textOf(page, ".call.chosen"), /cuMemFree.*INVALID_VALUE/s);
    await page.goBack();
    await settled(page);
    assert.equal(await page.locator("input[type=search]:visible").inputValue(), "double-free");
    assert.deepEqual(await errors(page), ["double-free"]);
    await press(page, "/");
    await press(page, "Escape");
    assert.equal((await errors(page)).length, 3);
    await press(page, "4");
    const all = await rowCount(page);
    await search(page, "cuInit");
    assert.equal(await rowCount(page), 1);
    await press(page, "Escape");
    assert.equal(await rowCount(page), all);
  }));

test("a link to what the report lacks says so, and opens nothing else", () =>
  withPage(browser, job, async (page) => {
    for (const [hash, complaint] of [
      ["#findings/0123456789abcdef", /no finding 0123456789abcdef/],
      ["#timeline/0123456789abcdef", /no finding 0123456789abcdef/],
      ["#calls/0/99999", /no call 99,999 of rank \d/],
      ["#timeline/7/1", /no call 7\/1/],
      ["#memory?process=x", /no process x/],
    ]) {
      await page.goto(page.url().replace(/(#.*)?$/, hash));
      await settled(page);
      assert.match(await textOf(page, "[role=alert]"), complaint);
      assert.equal(await countOf(page, ":is(article, .call.chosen, .call-summary, .marks)"), 0, hash);
    }
    await press(page, "1");
    assert.equal(await countOf(page, "[role=alert]"), 0);
  }));

test("findings are found by what they print, and numbers only as a whole", () =>
  withPage(browser, job, async (page) => {
    const outer =
      readFileSync(SCRIPT, "utf8")
        .split("\n")
        .findIndex((line) => line.includes("the outer frame")) + 1;
    await click(page, ".entry >> text=double-free");
    const call = await textOf(page, ".facts a");
    assert.match(call, /^call 1,\d{3}$/);
    for (const [text, rules] of [
      [call, ["double-free"]],
      [call.slice(5), ["double-free"]],
      [call.replace(",", ""), ["double-free"]],
      ["CUDA_ERROR_INVALID_VALUE", ["double-free"]],
      [`ranks.py:${outer}`, ["double-free"]],
      ["ranks.py:4", []],
      ["M600", ["double-free"]],
      ["M60", []],
      ["rank 2", ["stream-race"]],
      ["rank 1", ["double-free", "wrong-device"]],
      ["device 3", ["wrong-device"]],
    ]) {
      await search(page, text);
      assert.deepEqual(await errors(page), rules, text);
    }
    await search(page, "stream-race");
    await chooseRank(page, 1);
    await click(page, "text=Show 1 finding in other processes");
    assert.deepEqual(await errors(page), ["stream-race"]);
  }));

test("calls are found by what they print, and an empty result names the process that has them", () =>
  withPage(browser, job, async (page) => {
    await press(page, "4");
    for (const [text, count] of [
      ["M12", 2],
      ["1,125", 1],
      ["cuMemFree(dptr=M12)", 1],
      ["free_twice() CUDA_ERROR_INVALID_VALUE", 1],
      ["rank 1 cuInit", 1],
    ]) {
      await search(page, text);
      assert.equal(await rowCount(page), count, text);
    }
    await search(page, "cuStreamCreate");
    assert.match(await textOf(page, ".empty"), /2 matching calls in rank 0.*2 matching calls in rank 2/s);
    await click(page, ".empty a");
    assert.equal(await rowCount(page), 2);
  }));

test("a launch is found by the runtime's call and by its kernel's functor", () =>
  withPage(browser, torch, async (page) => {
    for (const text of ["cudaLaunchKernel", "MulFunctor"]) {
      await press(page, "1");
      await search(page, text);
      assert.equal(await countOf(page, ".entry.error"), 1, text);
      await press(page, "Enter");
      await press(page, "4");
      await search(page, text);
      assert.match(await textOf(page, ".call-rows .call"), /cuLaunchKernel/, text);
      await press(page, "Enter");
    }
  }));

test("repeats that differ in their device say so, and can be stepped through", () =>
  withPage(browser, job, async (page) => {
    await click(page, ".entry >> text=wrong-device");
    assert.match(await textOf(page, ".repeats p"), /differ in their device\./);
    for (const device of [1, 2, 3, 1]) {
      await press(page, "n");
      assert.match(await textOf(page, "article h2"), new RegExp(`of device ${device}$`));
    }
    await click(page, ".repeats >> text=Next");
    await addressSettled(page);
    await page.reload();
    assert.match(await choiceOf(page, "Repeat"), /^2 of 3: device 0 and device 2 .*2 times/);
  }));

test("a slice is chosen by keyboard", () =>
  withPage(browser, job, async (page) => {
    await press(page, "2");
    await chooseRank(page, 0);
    await page.locator("canvas").focus();
    const seen = [];
    for (const key of [".", ".", ",", "ArrowDown"]) {
      await press(page, key);
      seen.push(await textOf(page, ".panel-head"));
    }
    assert.notEqual(seen[1], seen[0]);
    assert.equal(seen[2], seen[0]);
    assert.match(seen[3], /write.*on stream S1/s);
    await addressSettled(page);
    assert.match(page.url(), /#timeline\/\d\/\d+/);
  }));

test("a window of 900 pixels cuts off neither the status nor a call's line and arguments", () => {
  const use = async (page) => {
    await press(page, "4");
    await search(page, "cuLaunchKernel");
    const cutOff = await page
      .locator(":is(.run span, .call-table, .call > span)")
      .evaluateAll((elements) =>
        elements
          .filter(
            (each) =>
              each.scrollWidth > each.clientWidth + 1 ||
              each.getBoundingClientRect().right > innerWidth ||
              (each.matches("[role=cell]") && each.scrollHeight > each.clientHeight + 1),
          )
          .map((each) => each.textContent),
      );
    assert.deepEqual(cutOff, []);
    assert.match(await textOf(page, ".call-rows .call"), /gridDim.*ranks\.py:\d+/s);
  };
  return withPage(browser, job, use, { width: 900 });
});
