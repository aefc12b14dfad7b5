// The findings: a list with filters, and one finding in full.
import { positionOf, report } from "./data.js";
import { button, emptyState, h, positionLabel, refill, searchBox, searchWords, withCode } from "./dom.js";
import { commas, counted, duration } from "./format.js";
import { sourceBlock, stackList } from "./place.js";

/** @import { Finding, Place, Related, View } from "./data.js" */

/** @param {Finding} finding */
export const severityBadge = (finding) => h("span", `badge ${finding.severity}`, finding.severity);

/** @param {Place} place */
const callLink = (place) => h("a", { href: `#calls/${place.process}/${place.index}` }, `call ${commas(place.index)}`);

/** @param {Finding} finding */
function searchableText(finding) {
  const frames = finding.place.stack.flatMap((id) => [report.frames[id][0], report.frames[id][1]]);
  const { rule, message, help, details, place } = finding;
  return [rule, message, help, place.call, ...details, ...frames.map((id) => report.strings[id])].join().toLowerCase();
}

/** @param {Finding} finding */
function listEntry(finding) {
  const amount = finding.time_ns ? duration(finding.time_ns) : finding.count > 1 ? `×${commas(finding.count)}` : "";
  const title = h("b", {}, finding.rule, finding.library && h("span", "owner", finding.library));
  return h(
    "a",
    { class: `entry ${finding.severity}`, href: `#findings/${finding.id}` },
    h("span", "entry-head", severityBadge(finding), title, h("span", "amount", amount)),
    h("span", "message", ...withCode(finding.message)),
    positionLabel(positionOf(finding.place)),
  );
}

/** @param {Related} related */
function historyStep({ verb, place, races }) {
  const summary = h(
    "summary",
    {},
    h("span", {}, h("b", {}, verb), " by ", h("code", {}, place.call)),
    races && h("span", "badge error", "other end of the race"),
    place.index > 0 && h("span", "muted", callLink(place), ` on T${place.thread}`),
    positionLabel(positionOf(place)),
  );
  const step = h("details", "step", summary, sourceBlock(place), stackList(place));
  step.open = races;
  return step;
}

/** @param {Related[]} related */
function historyOf(related) {
  return related.flatMap((each, i) => [
    each.about !== related[i - 1]?.about && h("h4", {}, ...withCode(each.about)),
    historyStep(each),
  ]);
}

/**
 * Shows one detail of a finding. A numbered line of source code is shown verbatim, backquotes included.
 * @param {string} text
 */
const detailItem = (text) => (/^ *\d+ \| /.test(text) ? h("li", "excerpt", text) : h("li", {}, ...withCode(text)));

/** @param {Finding} finding */
function copyLinkButton(finding) {
  const element = button("Copy link", "Copy the address of this finding", async () => {
    history.replaceState(null, "", `#findings/${finding.id}`);
    try {
      await navigator.clipboard.writeText(location.href);
      element.textContent = "Copied";
    } catch {
      element.textContent = "See the address bar";
    }
  });
  return element;
}

/** @param {Finding} finding */
function findingInFull(finding) {
  const { place } = finding;
  /** @type {(name: string, ...value: (Node | string)[]) => HTMLElement} */
  const fact = (name, ...value) => h("div", {}, h("dt", {}, name), h("dd", {}, ...value));
  return h(
    "article",
    finding.severity,
    h(
      "div",
      "finding-head",
      severityBadge(finding),
      h("b", {}, finding.rule),
      copyLinkButton(finding),
      h("a", { class: "button primary", href: `#timeline/${finding.id}` }, "Show on timeline"),
    ),
    h("h2", {}, ...withCode(finding.message)),
    h(
      "dl",
      "facts",
      fact("Call", h("code", {}, place.call)),
      finding.library && fact("Made by", finding.library),
      fact("Result", h("code", {}, place.result || "did not return")),
      fact("When", callLink(place), ` on T${place.thread}, at ${duration(place.time)}`),
      finding.count > 1 && fact("Seen", counted(finding.count, "time")),
      finding.time_ns > 0 && fact("Cost", duration(finding.time_ns)),
      report.processes.length > 1 && fact("In", finding.processes),
    ),
    sourceBlock(place),
    finding.details.length > 0 && h("ul", "details", ...finding.details.map(detailItem)),
    h(
      "div",
      "help",
      h("b", {}, finding.severity === "note" ? "What it means" : "What to do"),
      h("p", {}, ...withCode(finding.help)),
    ),
    finding.related.length > 0 && h("h3", {}, "History"),
    ...historyOf(finding.related),
    h("h3", {}, "Stack"),
    stackList(place),
    h("p", "muted", "More about this rule: ", h("code", {}, `cuvet explain ${finding.rule}`)),
  );
}

/** @returns {View} */
export function findingsView() {
  if (report.findings.length === 0) {
    const text = `cuvet checked ${counted(report.summary.calls, "call")} and has nothing to report.`;
    return { element: emptyState("No findings", text), show() {} };
  }
  const all = report.findings.map((finding) => ({ finding, text: searchableText(finding), entry: listEntry(finding) }));
  let shown = all;
  let chosen = all[0];

  const search = searchBox("Filter findings", filter);
  const rules = [...new Set(report.findings.map((finding) => finding.rule))].sort();
  const rule = h("select", { "aria-label": "Rule" }, h("option", { value: "" }, "All rules"));
  rule.append(...rules.map((name) => h("option", {}, name)));
  const severities = ["error", "warning", "note"].map((name) => {
    const box = h("input", { type: "checkbox", checked: "" });
    const count = report.findings.filter((finding) => finding.severity === name).length;
    return { name, box, label: h("label", `chip ${name}`, box, counted(count, name)) };
  });
  const filters = h("div", "filters", search, rule, h("div", "chips", ...severities.map(({ label }) => label)));
  for (const control of [rule, ...severities.map(({ box }) => box)]) control.addEventListener("change", filter);
  const list = h("nav", { class: "entries", "aria-label": "Findings" });
  const pane = h("div", "finding");

  function filter() {
    const words = searchWords(search);
    shown = all.filter(
      ({ finding, text }) =>
        severities.some(({ name, box }) => box.checked && name === finding.severity) &&
        (rule.value === "" || rule.value === finding.rule) &&
        words.every((word) => text.includes(word)),
    );
    refill(list, ...shown.map(({ entry }) => entry));
    if (shown.length === 0) refill(pane, emptyState("No finding matches", "Change the filters to see more."));
    else choose(shown.includes(chosen) ? chosen : shown[0]);
  }

  /** @param {typeof chosen} item */
  function choose(item) {
    chosen.entry.ariaCurrent = null;
    chosen = item;
    chosen.entry.ariaCurrent = "true";
    chosen.entry.scrollIntoView({ block: "nearest" });
    refill(pane, findingInFull(chosen.finding));
    pane.scrollTop = 0;
  }

  filter();
  return {
    element: h("div", "findings", h("aside", {}, filters, list), pane),
    show([id]) {
      const wanted = all.find(({ finding }) => finding.id === id);
      if (!wanted) return;
      if (!shown.includes(wanted)) {
        search.value = rule.value = "";
        for (const { box } of severities) box.checked = true;
        filter();
      }
      choose(wanted);
    },
    press(key) {
      const next = key === "j" || key === "k" ? shown[shown.indexOf(chosen) + (key === "j" ? 1 : -1)] : undefined;
      if (next) {
        choose(next);
        location.replace(`#findings/${next.finding.id}`);
      }
      return Boolean(next);
    },
  };
}
