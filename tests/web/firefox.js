// Opens each view of a report in Firefox. Playwright cannot drive an ordinary Firefox, so a copy of the page gets a
// script that clicks through the views and prints what it saw.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { programPath } from "./browser.js";

// This runs in the page.
function visitViews() {
  const seen = { faults: [], texts: [], inkedPixels: 0 };
  addEventListener("error", (event) => seen.faults.push(event.message));
  addEventListener("load", async () => {
    for (const tab of document.querySelectorAll(".tabs a")) {
      tab.click();
      do await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      while (!tab.ariaCurrent && seen.faults.length === 0);
      await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
      seen.texts.push(document.querySelector("main").innerText);
    }
    const canvas = document.querySelector("canvas");
    const pixels = canvas?.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data ?? [];
    seen.inkedPixels = pixels.filter((value, i) => i % 4 === 3 && value > 0).length;
    globalThis.dump(`\nSEEN ${JSON.stringify(seen)}\n`);
  });
}

export async function viewsInFirefox(report) {
  const [page, profile] = ["firefox.html", "profile"].map((name) => join(dirname(report), name));
  writeFileSync(page, readFileSync(report, "utf8").replace("</head>", `<script>(${visitViews})()</script></head>`));
  mkdirSync(profile);
  // The second and third keep Firefox from the network.
  const settings = { "browser.dom.window.dump.enabled": true, "network.dns.disabled": true, "network.proxy.type": 0 };
  const lines = Object.entries(settings).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  writeFileSync(join(profile, "user.js"), lines.join(""));
  const firefox = spawn(programPath("firefox-esr", "FIREFOX"), ["--headless", "--profile", profile, page], {
    stdio: ["ignore", "pipe", "ignore"],
    env: { ...process.env, HOME: profile },
    timeout: 300_000,
  });
  const closed = once(firefox, "close");
  try {
    for await (const line of createInterface(firefox.stdout))
      if (line.startsWith("SEEN ")) return JSON.parse(line.slice(5));
    assert.fail("Firefox ended before it had shown every view");
  } finally {
    firefox.kill();
    firefox.stdout.resume();
    await closed;
  }
}
