// What a reader does on the page.
import assert from "node:assert/strict";
import { settled } from "./browser.js";

export const textOf = (page, selector) => page.locator(`${selector} >> visible=true`).first().innerText();
export const countOf = (page, selector) => page.locator(`${selector} >> visible=true`).count();

export async function click(page, selector) {
  await page.locator(`${selector} >> visible=true`).first().click();
  await settled(page);
}

export async function press(page, key) {
  await page.keyboard.press(key);
  await settled(page);
}

/** Clicks through every view, and returns all the text that it saw. */
export async function tour(page) {
  const seen = [];
  const look = async () => seen.push(await page.locator("body").innerText());
  await look();
  if ((await countOf(page, ".entry")) > 0) {
    await page.locator(".entry").last().click();
    await click(page, "text=Show on timeline");
    assert.match(await textOf(page, ".marks"), /call [\d,]+/);
  }
  for (const view of ["Timeline", "Memory", "Calls", "Statistics"]) {
    await click(page, `.tabs >> text=${view}`);
    assert.equal(await textOf(page, ".tabs [aria-current]"), view);
    if (view === "Calls") await click(page, ".call-rows .call");
    if (view === "Statistics") await click(page, "th >> text=Calls");
    await look();
  }
  for (const text of seen) assert.doesNotMatch(text, /\bundefined\b|\bNaN\b|\[object /);
  return seen.join("\n");
}
