// What surrounds the views: the header, navigation by URL, the theme and the keyboard shortcuts.
import { callsView } from "./calls.js";
import { report } from "./data.js";
import { button, h, refill } from "./dom.js";
import { findingsView } from "./findings.js";
import { commas, counted, duration } from "./format.js";
import { memoryView } from "./memory.js";
import { follow, go, hrefTo, state } from "./state.js";
import { statsView } from "./stats.js";
import { TimelineView } from "./timeline.js";

/** @import { View } from "./data.js" */

/** @type {{name: string, title: string, make: () => View, made?: View}[]} A view is made when it is first shown. */
const VIEWS = [
  { name: "findings", title: "Findings", make: findingsView },
  { name: "timeline", title: "Timeline", make: () => new TimelineView() },
  { name: "memory", title: "Memory", make: memoryView },
  { name: "calls", title: "Calls", make: callsView },
  { name: "stats", title: "Statistics", make: statsView },
];

const SHORTCUTS = [
  ["1 to 5", "Go to a view"],
  ["/", "Search"],
  ["J, K", "Next and previous finding or call"],
  ["Esc", "Clear the search, or the selection on the timeline"],
  ["N, P", "Next and previous repeat of a finding"],
  ["Comma, period", "Previous and next slice of a timeline track"],
  ["↑, ↓", "The slice in the track above or below"],
  ["W, S", "Zoom the timeline in and out"],
  ["A, D", "Pan the timeline"],
  ["0", "Show the whole run"],
  ["T", "Switch between light and dark"],
  ["?", "Show this list"],
];

const tabs = VIEWS.map(({ title }) => h("a", {}, title));
const badLink = h("p", { class: "notice remarks", role: "alert" });
const stage = h("main");
const shortcuts = h(
  "dialog",
  { "aria-label": "Keys" },
  h("h2", {}, "Keys"),
  h("dl", {}, ...SHORTCUTS.flatMap(([keys, what]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, what)])),
  h("form", { method: "dialog" }, h("button", "button", "Close")),
);
/** @type {View} */
let currentView;

/** @param {boolean} isDark */
function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  dispatchEvent(new Event("themechange"));
}

const switchTheme = () => setTheme(document.documentElement.dataset.theme !== "dark");

function pageHeader() {
  const { summary, processes } = report;
  const { command } = processes[0];
  const program = command.replace(/^\S*\//, "");
  document.title = `${program.slice(0, 60)} · cuvet`;
  const facts = [
    counted(summary.calls, "call"),
    duration(report.duration),
    processes.length > 1 && counted(processes.length, "process"),
    summary.simulated && "simulated driver",
    summary.split && "one GPU, split",
    summary.suppressed > 0 && `${commas(summary.suppressed)} suppressed`,
    summary.complete ? "trace complete" : "trace incomplete",
    summary.coverage,
  ];
  return h(
    "header",
    {},
    h("span", "brand", "cuvet"),
    h("div", "run", h("h1", { title: command }, program), h("span", "muted", facts.filter(Boolean).join(" · "))),
    h("nav", { class: "tabs", "aria-label": "Views" }, ...tabs),
    h(
      "div",
      "verdict",
      summary.errors > 0 && h("span", "badge error", counted(summary.errors, "error")),
      summary.warnings > 0 && h("span", "badge warning", counted(summary.warnings, "warning")),
      summary.errors + summary.warnings === 0 && h("span", "badge clean", "no errors or warnings"),
      button("Theme", "Switch between light and dark (T)", switchTheme),
      button("Keys", "Show the keyboard shortcuts (?)", () => shortcuts.showModal()),
    ),
  );
}

function pageRemarks() {
  const [first, ...rest] = report.summary.remarks;
  if (rest.length === 0) return h("p", "notice remarks", first);
  const summary = h("summary", {}, `${first} (and ${rest.length} more)`);
  return h("details", "notice remarks", summary, ...rest.map((text) => h("p", {}, text)));
}

function showState() {
  const entry = VIEWS.find((view) => view.name === state.view) ?? VIEWS[0];
  currentView = entry.made ??= entry.make();
  tabs.forEach((tab, i) => {
    tab.ariaCurrent = VIEWS[i] === entry ? "page" : null;
    tab.href = hrefTo({ view: VIEWS[i].name });
  });
  badLink.textContent = state.missing;
  if (!currentView.element.isConnected) stage.append(currentView.element);
  for (const { made } of VIEWS) if (made) made.element.hidden = made !== currentView;
  // A view builds some of its controls again, and the one that the user was working with must keep the focus.
  const { ariaLabel, title } = /** @type {HTMLElement} */ (document.activeElement ?? document.body);
  currentView.show();
  if (document.activeElement !== document.body || !(ariaLabel || title)) return;
  const controls = [
    ...currentView.element.querySelectorAll("select"),
    ...currentView.element.querySelectorAll("button"),
  ];
  controls.find((control) => control.ariaLabel === ariaLabel && control.title === title)?.focus();
}

/** @param {KeyboardEvent} event */
function followKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || shortcuts.open) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.target instanceof HTMLElement && event.target.matches("input[type=search], select")) {
    if (key === "Escape" || (key === "Enter" && event.target.matches("input"))) event.target.blur();
    return;
  }
  if (/^[1-5]$/.test(key)) go({ view: VIEWS[Number(key) - 1].name });
  else if (key === "/") currentView.element.querySelector("input")?.focus();
  else if (key === "t") switchTheme();
  else if (key === "?") shortcuts.showModal();
  else if (!currentView.press?.(key)) return;
  event.preventDefault();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
setTheme(prefersDark.matches);
refill(document.body, pageHeader(), pageRemarks(), badLink, stage, shortcuts);
addEventListener("keydown", followKey);
follow(showState);
