// Uses the report as a reader does. tests/test_profile.py runs this.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { BUILD, ROOT, launchBrowser, reportOnRun, reportOnTrace, settled, withPage } from "./browser.js";
import { click, countOf, press, textOf, tour } from "./reader.js";

const folder = mkdtempSync(join(tmpdir(), "cuvet-report-"));
const browser = await launchBrowser();
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

const sample = (name, ...rest) => reportOnRun(folder, join(BUILD, "samples", name), ...rest);
const profiled = (...words) =>
  reportOnRun(folder, process.env.PYTHON ?? "python3", join(ROOT, "tests/programs/profiled.py"), ...words);
const picture = (page) => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());

for (const [name, rule] of [
  ["wrong_device_tasks", "wrong-device"],
  ["jit_cache", "use-after-teardown"],
  ["stream_race_graph", "stream-race"],
  ["use_after_fork", "use-after-fork"],
  ["growth", "growth"],
]) {
  test(`every view of ${name}`, () =>
    withPage(browser, sample(name), async (page) => assert.match(await tour(page), new RegExp(rule))));
}

const TRACES = join(ROOT, "tests/fixtures/traces");
for (const name of readdirSync(TRACES).filter((each) => /^torch_(gpu_timing|ddp|graphs|missing_wait)\./.test(each))) {
  test(`every view of the real trace ${name}`, () =>
    withPage(browser, reportOnTrace(folder, join(TRACES, name)), async (page) => {
      const text = await tour(page);
      assert.match(text, /Calls by function/);
      if (name.startsWith("torch_gpu_timing")) assert.match(text, /T1 NVTX ranges.*GPU idle.*On GPU/s);
    }));
}

test("every view of a clean run", () =>
  withPage(browser, sample("stream_race", "fixed"), async (page) => assert.match(await tour(page), /No findings/)));

test("a race has a link, its source, and both ends on the timeline", async () => {
  const file = sample("stream_race");
  let hash;
  await withPage(browser, file, async (page) => {
    assert.match(await textOf(page, "article > .source .hit"), /cuLaunchKernel\(square/);
    assert.match(await textOf(page, ".step .hit"), /cuLaunchKernel\(fill/);
    await click(page, "text=Show on timeline");
    hash = new URL(page.url()).hash;
  });
  const follow = async (page) => {
    assert.match(await textOf(page, ".marks"), /fill, on stream S1\n.*square, on stream S2/);
    await click(page, ".marks a");
    await click(page, "text=Show among the calls");
    assert.match(await textOf(page, ".call.chosen"), /cuLaunchKernel.*"fill"/);
  };
  await withPage(browser, file, follow, { hash });
});

test("a click on the timeline shows the call under it", () =>
  withPage(browser, reportOnTrace(folder, join(TRACES, "torch_gpu_timing.cuvet.zst")), async (page) => {
    await press(page, "4");
    await press(page, "/");
    await page.keyboard.type("cuLibraryLoadData");
    await click(page, ".call-rows .call");
    const expected = await textOf(page, ".call-summary pre");
    await click(page, "text=Show on timeline");
    await press(page, "Escape");
    assert.equal(await countOf(page, ".call-summary"), 0);
    const canvas = await page.locator("canvas").boundingBox();
    const row = await page.locator(".label >> text=T1 python").boundingBox();
    await page.mouse.click(canvas.x + canvas.width / 2, row.y + row.height / 2);
    assert.equal(await textOf(page, ".call-summary pre"), expected);
  }));

test("the timeline zooms and pans by key, wheel and drag", () =>
  withPage(browser, sample("growth"), async (page) => {
    await press(page, "2");
    const views = [await picture(page)];
    for (const move of [
      () => page.keyboard.press("w"),
      () => page.keyboard.press("d"),
      () => page.mouse.move(700, 500).then(() => page.mouse.wheel(0, -300)),
      async () => (await page.mouse.down(), await page.mouse.move(900, 500, { steps: 2 }), page.mouse.up()),
    ]) {
      const before = await textOf(page, ".range");
      await move();
      await page.waitForFunction((old) => document.querySelector(".range").textContent !== old, before);
      await settled(page);
      views.push(await picture(page));
    }
    assert.equal(new Set(views).size, 5);
    await press(page, "0");
    assert.equal(await picture(page), views[0]);
  }));

test("findings are filtered by rule, severity and text, and walked by key", () =>
  withPage(browser, profiled("amounts"), async (page) => {
    const rules = () => page.locator(".entry:visible .entry-head b").allInnerTexts();
    const all = await rules();
    await press(page, "j");
    assert.equal(await page.locator(".entry").nth(1).getAttribute("aria-current"), "true");
    await page.getByLabel("Rule").selectOption("stray-context");
    assert.deepEqual(await rules(), ["stray-context"]);
    await page.getByLabel("Rule").selectOption("");
    await click(page, ".chip.warning");
    assert.deepEqual(
      await rules(),
      all.filter((rule) => rule !== "stray-context"),
    );
    await press(page, "/");
    await page.keyboard.type("MiB leak");
    assert.deepEqual(await rules(), ["leak"]);
    await page.keyboard.type(" nonesuch");
    assert.match(await textOf(page, ".finding"), /No finding matches/);
  }));

test("memory, calls and statistics show the known amounts", () =>
  withPage(browser, profiled("amounts"), async (page) => {
    await press(page, "3");
    assert.match(await textOf(page, ".columns"), /peak\s*6 MiB.*4 MiB.*2 MiB.*teardown\s*1 MiB/s);
    await press(page, "4");
    await press(page, "/");
    await page.keyboard.type("graphlaunch");
    assert.equal(await countOf(page, ".call-rows .call"), 2);
    await press(page, "Escape");
    await press(page, "5");
    await click(page, "th >> text=Calls");
    assert.match(await textOf(page, "tbody tr"), /^cuLaunchKernel\s+4\s/);
  }));

test("the memory view shows tensors, and its flame graph zooms", () =>
  withPage(browser, reportOnTrace(folder, join(TRACES, "torch_checkpointing.cuvet.zst")), async (page) => {
    await press(page, "3");
    assert.equal(await countOf(page, ".chart .curve.reserved"), 1);
    assert.match(await textOf(page, ".columns"), /Tensors.*torch_checkpointing\.py/is);
    const boxes = await countOf(page, ".flame button");
    await click(page, ".flame .own");
    assert.ok((await countOf(page, ".flame button")) < boxes);
    await click(page, ".flame >> text=all");
    assert.equal(await countOf(page, ".flame button"), boxes);
  }));

test("the theme follows the system, and switches", () => {
  const use = async (page) => {
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await background(), "rgb(14, 17, 23)");
    await press(page, "t");
    assert.equal(await background(), "rgb(245, 246, 248)");
    await press(page, "?");
    assert.match(await textOf(page, "dialog"), /Zoom/);
  };
  return withPage(browser, sample("stream_race"), use, { colorScheme: "dark" });
});

test("markup and odd bytes stay text", () =>
  withPage(browser, profiled("odd-text", "</title><img src=x>"), async (page) => {
    const text = await tour(page);
    assert(text.includes(String.raw`line </script><!--<img src=x onerror=alert(1)>"'&\x1b[31m\x07\xff\xfe`));
    assert(text.includes(String.raw`T2 <b>\x1b[1m\xff`));
    assert.equal(await page.locator("img").count(), 0);
  }));

const ODD_TEXT = join(BUILD, "tests/timing/odd_text");
test("odd NVTX text and compiler logs stay text", { skip: !existsSync(ODD_TEXT) && "needs NVTX's header" }, () =>
  withPage(browser, reportOnRun(folder, ODD_TEXT), async (page) => {
    const start = "</script><!--<img src=x onerror=alert(1)>&amp;]]>\"`'\\";
    const range = String.raw`range ${start}\x1b]0;title\x07\x0d\xc2\x9b\xe2\x80\xae\xff\xe2\x82`;
    assert((await textOf(page, ".excerpt")).includes("1 | int `a` = 1; // source " + start));
    assert((await textOf(page, ".details")).endsWith(`in NVTX range ${range}`));
    await press(page, "j");
    assert((await textOf(page, ".details")).includes(`a.cu:1: log ${start}`));
    await tour(page);
    // The statistics have followed the chosen finding to the compiler's process.
    await page.goto(page.url().replace(/#.*/, "#stats"));
    assert.equal(await textOf(page, ".card:has-text('NVTX ranges') td"), range);
    assert.equal(await page.locator("img").count(), 0);
  }),
);

// How far into the run it lies. The times change whenever the trace is recorded anew.
function middleOfSlowLoop(trace) {
  const output = (...words) =>
    execFileSync(join(BUILD, "bin/cuvet"), [...words, trace], { encoding: "utf8", maxBuffer: Infinity });
  const finding = JSON.parse(output("check", "--format", "json")).findings.find(({ rule }) => rule === "sync-in-loop");
  const start = JSON.parse(output("dump", "--format", "jsonl", "--no-getters").split("\n", 1)[0]).start_ns;
  const length = JSON.parse(output("stats", "--format", "json")).processes[0].duration_ns;
  return { share: (finding.call.time_ns + finding.gpu.watched_ns / 2 - start) / length, finding };
}

test("a slow loop shows its cost, how long it went on, and a GPU that is nearly empty", () =>
  withPage(browser, reportOnTrace(folder, join(TRACES, "torch_gpu_timing.cuvet.zst")), async (page) => {
    assert.equal(await textOf(page, ".entry .owner"), "PyTorch");
    await press(page, "2");
    const canvas = await page.locator("canvas").boundingBox();
    const row = await page.locator(".label", { hasText: "default stream" }).boundingBox();
    const { share, finding } = middleOfSlowLoop(join(TRACES, "torch_gpu_timing.cuvet.zst"));
    const opacityAt = (y) =>
      page
        .locator("canvas")
        .evaluate(
          (element, at) => element.getContext("2d").getImageData(element.width * at.share, at.y, 1, 1).data[3],
          { share, y },
        );
    const opacity = await opacityAt(row.y - canvas.y + row.height / 2);
    assert(opacity > 0 && opacity < 128, `${opacity}`);
    await page.mouse.click(canvas.x + canvas.width * share, canvas.y + 30);
    await page.waitForSelector(".marks");
    const panel = await textOf(page, ".panel");
    assert.match(panel, /sync-in-loop.*took .*idle for /s);
    for (const detail of finding.details.slice(0, 3)) assert(panel.includes(detail), detail);
  }));

test("a finding's link is copied", () =>
  withPage(browser, sample("stream_race"), async (page) => {
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await click(page, "text=Copy link");
    await page.waitForSelector("text=Copied");
    const link = await page
      .locator(".entry")
      .first()
      .evaluate((entry) => entry.href);
    assert.equal(await page.evaluate(() => navigator.clipboard.readText()), link);
  }));

test("a long run is summarized, says so, and keeps its race and its peak", () => {
  const file = profiled("long", "30000");
  assert(statSync(file).size < 5e6);
  return withPage(browser, file, async (page) => {
    await click(page, ".entry >> text=stream-race");
    await click(page, "text=Show on timeline");
    assert.match(await textOf(page, ".marks"), /on stream S1\n.*on stream S2/);
    await page.goto(page.url().replace(/#.*/, "#calls/0/40000"));
    assert.match(await textOf(page, "[role=alert]"), /no call 40,000 .*left out/);
    await page.getByRole("searchbox").fill("40,000");
    assert.match(await textOf(page, ".empty"), /leaves out [\d,]+ calls of this process/);
    await press(page, "Escape");
    await press(page, "1");
    const text = await tour(page);
    assert.match(text, /too long to show in full/);
    assert.match(text, /This table holds [\d,]+ of 150,0\d\d calls/);
    assert.match(text, /peak\s*64 MiB/);
  });
});
