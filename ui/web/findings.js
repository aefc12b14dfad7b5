// The findings: a list with filters, beside the chosen one in full.
import { processPicker, searchBox } from "./controls.js";
import { positionOf, report } from "./data.js";
import { emptyState, h, positionLabel, refill, withCode } from "./dom.js";
import { findingInFull, severityBadge } from "./finding.js";
import { commas, counted, duration } from "./format.js";
import { chosenOccurrence, repeatStepper, stepRepeat } from "./repeats.js";
import { printedText, termsOf } from "./search.js";
import { chosenFinding, go, hrefTo, state } from "./state.js";

/** @import { Finding, View } from "./data.js" */
/** @import { State } from "./state.js" */

const NO_FILTERS = { search: "", rule: "", hide: "", process: null };

/** @param {Finding} finding */
function listEntry(finding) {
  const amount = finding.time_ns ? duration(finding.time_ns) : finding.count > 1 ? `×${commas(finding.count)}` : "";
  const title = h("b", {}, finding.rule, finding.library && h("span", "owner", finding.library));
  return h(
    "a",
    `entry ${finding.severity}`,
    h("span", "entry-head", severityBadge(finding), title, h("span", "amount", amount)),
    h("span", "message", ...withCode(finding.message)),
    positionLabel(positionOf(finding.place)),
  );
}

/** @type {Map<Finding, string>} */
const searchableTexts = new Map();

/**
 * It is read from the elements that show the finding, so that whatever they print can be found.
 * @param {Finding} finding
 */
function searchableText(finding) {
  if (!searchableTexts.has(finding)) {
    const shown = [finding, ...finding.repeats].map((occurrence) => findingInFull(finding, occurrence, false));
    const processes = finding.in_processes.map((process) => report.processes[process].name);
    searchableTexts.set(
      finding,
      [finding.id, ...processes, ...[listEntry(finding), ...shown].map(printedText)].join("\n"),
    );
  }
  return searchableTexts.get(finding) ?? "";
}

/** @param {Pick<State, "search" | "rule" | "hide" | "process">} filters */
function findingsPassing({ search, rule, hide, process }) {
  const terms = termsOf(search);
  return report.findings.filter(
    (finding) =>
      (process === null || finding.in_processes.includes(process)) &&
      (rule === "" || rule === finding.rule) &&
      !hide.split(",").includes(finding.severity) &&
      terms.every((term) => term.test(searchableText(finding))),
  );
}

/**
 * Changes the filters. If they hide the chosen finding, the first one that is left takes its place.
 * @param {Partial<State>} filters
 */
function setFilters(filters) {
  const left = findingsPassing({ ...state, ...filters });
  const chosen = chosenFinding();
  go(chosen && !left.includes(chosen) ? { ...filters, finding: left[0]?.id ?? "" } : filters, { replace: true });
}

function noFindingMatches() {
  /** @type {(filters: Partial<State>, text: string) => HTMLElement | false} */
  const offer = (filters, text) => {
    const { length } = findingsPassing({ ...state, ...filters });
    return length > 0 && h("a", { href: hrefTo(filters) }, `Show ${counted(length, "finding")} ${text}`);
  };
  const leftOut = report.summary.findings_left_out;
  return emptyState(
    "No finding matches",
    offer({ process: null }, "in other processes") ||
      offer({ ...NO_FILTERS, search: state.search }, "that the other filters hide"),
    leftOut > 0 && `The report leaves out ${counted(leftOut, "finding")}; cuvet check lists them.`,
    state.search &&
      h("a", { href: hrefTo({ view: "calls", calls: state.search, call: null }) }, "Search the calls instead"),
  );
}

function findingFilters() {
  const search = searchBox("Filter findings", "search", (text) => setFilters({ search: text }));
  const processes = processPicker({ allowsAll: true });
  const rules = [...new Set(report.findings.map((finding) => finding.rule))].sort();
  const rule = h("select", { "aria-label": "Rule" }, h("option", { value: "" }, "All rules"));
  rule.append(...rules.map((name) => h("option", {}, name)));
  rule.addEventListener("change", () => setFilters({ rule: rule.value }));
  const severities = ["error", "warning", "note"].map((name) => {
    const box = h("input", { type: "checkbox" });
    const count = report.findings.filter((finding) => finding.severity === name).length;
    return { name, box, label: h("label", `chip ${name}`, box, counted(count, name)) };
  });
  const chips = h("div", "chips", ...severities.map(({ label }) => label));
  chips.addEventListener("change", () =>
    setFilters({ hide: severities.flatMap(({ name, box }) => (box.checked ? [] : [name])).join() }),
  );
  const hidden = h("output", "muted");
  return {
    element: h("div", "filters", search.element, rule, processes.element, chips, hidden),
    /** @param {number} listed */
    show(listed) {
      search.show();
      processes.show();
      rule.value = state.rule;
      for (const { name, box } of severities) box.checked = !state.hide.split(",").includes(name);
      const count = report.findings.length - listed;
      const showAll = h("a", { href: hrefTo(NO_FILTERS) }, "Show all");
      refill(hidden, ...(count > 0 ? [`The filters hide ${counted(count, "finding")}. `, showAll] : []));
    },
  };
}

/** @returns {View} */
export function findingsView() {
  if (report.findings.length === 0) {
    const text = `cuvet checked ${counted(report.summary.calls, "call")} and has nothing to report.`;
    return { element: emptyState("No findings", text), show() {} };
  }
  const entries = new Map(report.findings.map((finding) => [finding, listEntry(finding)]));
  const filters = findingFilters();
  const list = h("nav", { class: "entries", "aria-label": "Findings" });
  const pane = h("div", "finding");
  /** @type {Finding[]} */
  let listed = [];
  /** @type {Finding | undefined} */
  let open;

  return {
    element: h("div", "findings", h("aside", {}, filters.element, list), pane),
    show() {
      const chosen = chosenFinding();
      listed = findingsPassing(state);
      // Another view, or an edited address, can choose a finding that the filters hide.
      if (chosen && !listed.includes(chosen)) return go(NO_FILTERS, { replace: true });
      const before = open;
      open = chosen ?? (state.missing ? undefined : listed[0]);
      filters.show(listed.length);
      for (const [finding, entry] of entries) {
        if (!entry.isConnected) list.append(entry);
        entry.hidden = !listed.includes(finding);
        entry.ariaCurrent = finding === open ? "true" : null;
        entry.href = hrefTo({ finding: finding.id });
      }
      if (open) refill(pane, findingInFull(open, chosenOccurrence(open), repeatStepper(open)));
      else refill(pane, state.missing ? emptyState("Not in this report", state.missing) : noFindingMatches());
      if (open) entries.get(open)?.scrollIntoView({ block: "nearest" });
      if (open !== before) pane.scrollTop = 0;
    },
    press(key) {
      const next = listed[(open ? listed.indexOf(open) : -1) + (key === "j" ? 1 : -1)];
      if (key === "n" || key === "p") stepRepeat(open, key === "n" ? 1 : -1);
      else if (key === "Escape") setFilters({ search: "" });
      else if ((key === "j" || key === "k") && next) go({ finding: next.id }, { replace: true });
      else return false;
      return true;
    },
  };
}
