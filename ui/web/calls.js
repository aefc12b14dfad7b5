// The table of calls. Only the rows in view exist as elements.
import { processPicker, searchBox } from "./controls.js";
import { callAt, kernelOf, occurrencesOf, report } from "./data.js";
import { emptyState, h, positionLabel, refill, withCode } from "./dom.js";
import { commas, counted, duration, moment } from "./format.js";
import { stackList } from "./place.js";
import { termsOf } from "./search.js";
import { go, hrefTo, shownProcess, state } from "./state.js";

/** @import { CallRow, Process, View } from "./data.js" */

const CALL_COLUMNS = ["Call", "Start", "Took", "Thread", "Stream", "Function and arguments", "Result", "Line"];
const MAX_OTHER_PROCESSES = 8;

/**
 * Shows one call with its arguments and callers. Returns null if the report left that call out.
 * @param {number} process
 * @param {number} index
 * @param {Node | false} link
 */
export function callSummary(process, index, link) {
  const call = callAt(process, index);
  if (!call) return null;
  const [, , , thread, name, args, result, , , position, repeats, calledAs, callers] = call;
  const { strings } = report;
  const kernel = kernelOf(process, index);
  const where = [
    `call ${commas(index)} on T${thread}`,
    repeats > 1 && `${counted(repeats, "time")} in a row`,
    strings[calledAs] && `made by ${strings[calledAs]}`,
    kernel !== undefined && `launching ${strings[kernel]}`,
  ];
  const stack = report.callers[callers];
  return h(
    "div",
    "call-summary",
    h("pre", {}, h("b", {}, strings[name]), `(${strings[args]}) = ${strings[result]}`),
    h(
      "div",
      "panel-head",
      h("span", "muted", where.filter(Boolean).join(", ")),
      link,
      positionLabel(strings[position]),
    ),
    stack.length > 0 && h("details", {}, h("summary", "muted", "Callers"), stackList({ stack, location: null })),
  );
}

/** @param {Process} process */
function keptCallsNotice({ calls, calls_kept: kept, stats }) {
  if (kept === "all") return [];
  const which =
    kept === "timed"
      ? "all but the plain getters that succeeded"
      : "those around each finding and at the start and the end, without plain getters";
  return withCode(
    `This table holds ${commas(calls.length)} of ${commas(stats.calls)} calls: ${which}. \`cuvet dump\` lists them all.`,
  );
}

/** @type {Map<CallRow, string>} */
const numberTexts = new Map();

/**
 * The numbers that the page prints about a call.
 * @param {CallRow} call
 */
function numbersOf(call) {
  const [index, time, length, thread, , , , , , , repeats] = call;
  if (!numberTexts.has(call)) {
    const times = length === null ? "" : ` ${moment(time, 1e3)} ${duration(length)}`;
    const again = repeats > 1 ? ` ×${counted(repeats, "time")} in a row` : "";
    numberTexts.set(call, `call ${commas(index)} on T${thread}${times}${again}`);
  }
  return numberTexts.get(call) ?? "";
}

/**
 * Returns a function that gives a process's calls which pass the filters. Each distinct string is searched only once.
 * @returns {(process: number) => CallRow[]}
 */
function callFilter() {
  const { strings } = report;
  // Only a search with one of these can span the function's name and its arguments.
  const maySpan = /[()=]/.test(state.calls);
  const tests = termsOf(state.calls).map((term) => {
    const inString = strings.map((text) => term.test(text));
    const inFrame = report.frames.map(
      ([name, position, owner]) => inString[name] || inString[position] || inString[owner],
    );
    const inCallers = report.callers.map((frames) => frames.some((frame) => inFrame[frame]));
    return (/** @type {number} */ process, /** @type {CallRow} */ call) => {
      const [index, , , , name, args, result, , stream, position, , calledAs, callers] = call;
      return (
        [name, args, result, stream, position, calledAs, kernelOf(process, index) ?? name].some((id) => inString[id]) ||
        inCallers[callers] ||
        term.test(numbersOf(call)) ||
        (maySpan && term.test(`${strings[calledAs]} (${strings[name]}) ${strings[name]}(${strings[args]}) =`)) ||
        (report.processes.length > 1 && term.test(report.processes[process].name))
      );
    };
  });
  return (process) =>
    report.processes[process].calls.filter(
      (call) => (!state.failed || call[7]) && tests.every((test) => test(process, call)),
    );
}

/** Says where else the calls that the user looks for are, or may be. */
function noCallMatches() {
  const passing = callFilter();
  const elsewhere = report.processes
    .map(({ name }, process) => ({ name, process, count: passing(process).length }))
    .filter(({ count }) => count > 0);
  const { calls, stats, calls_kept: kept } = report.processes[shownProcess()];
  const held = calls.reduce((sum, call) => sum + call[10], 0);
  const terms = termsOf(state.calls);
  const functions = stats.functions.filter((row) => terms.length > 0 && terms.every((term) => term.test(row.function)));
  const made = functions.reduce((sum, row) => sum + (state.failed ? row.failed : row.calls), 0);
  return emptyState(
    "No call matches",
    ...elsewhere
      .slice(0, MAX_OTHER_PROCESSES)
      .map(({ name, process, count }) =>
        h("a", { href: hrefTo({ process }) }, `Show ${counted(count, "matching call")} in ${name}`),
      ),
    elsewhere.length > MAX_OTHER_PROCESSES && `${counted(elsewhere.length - MAX_OTHER_PROCESSES, "more process")} too.`,
    kept === "all"
      ? elsewhere.length === 0 && "Every word must occur in the call."
      : made > 0
        ? `The process made ${counted(made, "call")} of that name, which the report leaves out; cuvet dump lists them.`
        : `The report leaves out ${counted(stats.calls - held, "call")} of this process; cuvet dump lists them.`,
    state.failed && h("a", { href: hrefTo({ failed: "" }) }, "Include the calls that succeeded"),
  );
}

/** @returns {View} */
export function callsView() {
  /** @type {CallRow[]} */
  let rows = [];
  let process = 0;
  let listedFor = "";
  let isFiltering = false;
  const picker = processPicker();
  const search = searchBox("Search functions, objects, results, lines", "calls", (calls) => setFilter({ calls }));
  const onlyFailed = h("input", { type: "checkbox" });
  onlyFailed.addEventListener("change", () => setFilter({ failed: onlyFailed.checked ? "1" : "" }));
  const count = h("output", "muted");
  const notice = h("p", "notice");
  const body = h("div", { class: "call-rows", role: "rowgroup" });
  const head = h(
    "div",
    { class: "call head", role: "row" },
    ...CALL_COLUMNS.map((text) => h("span", { role: "columnheader" }, text)),
  );
  const scroller = h("div", { class: "call-table", role: "table", "aria-label": "Calls", tabindex: 0 }, head, body);
  const panel = h("div", { class: "panel", "aria-live": "polite" });
  const severities = new Map(
    [...report.findings]
      .reverse()
      .flatMap((finding) =>
        occurrencesOf(finding).map(({ place }) => [`${place.process}/${place.index}`, finding.severity]),
      ),
  );
  const rowHeight = () => parseInt(getComputedStyle(scroller).getPropertyValue("--call-height"));
  const chosenRow = () => rows.findIndex(([index]) => index === state.call?.index);

  /** @param {{calls?: string, failed?: string}} filters */
  function setFilter(filters) {
    isFiltering = true;
    go(filters, { replace: true });
    isFiltering = false;
  }

  /** @param {number} index */
  const choose = (index) => go({ call: { process, index } }, { replace: true });

  /**
   * @param {CallRow} call
   * @param {number} top
   */
  function rowOf([index, time, length, thread, name, args, result, failed, stream, position, repeats], top) {
    const { strings } = report;
    /** @type {(style: string, ...content: (Node | string)[]) => HTMLElement} */
    const cell = (style, ...content) => h("span", { role: "cell", class: style }, ...content);
    const severity = severities.get(`${process}/${index}`) ?? "";
    const row = h(
      "div",
      { class: `call ${severity}${index === state.call?.index ? " chosen" : ""}`, role: "row", style: `top:${top}px` },
      cell("muted", commas(index)),
      cell("muted", length === null ? "" : moment(time, 1e3)),
      cell("", length === null ? "" : duration(length)),
      cell("", `T${thread}`),
      cell("", strings[stream]),
      cell("muted", h("b", {}, strings[name]), repeats > 1 ? ` ×${commas(repeats)} ` : "", `(${strings[args]})`),
      cell(failed ? "failed" : "muted", strings[result].replace(/^CUDA_(ERROR_)?/, "")),
      cell("muted call-line", h("bdi", {}, strings[position].split("/").at(-1) ?? "")),
    );
    row.addEventListener("click", () => choose(index));
    return row;
  }

  function fill() {
    const height = rowHeight();
    body.style.height = `${rows.length * height}px`;
    if (rows.length === 0) return;
    const first = Math.max(0, Math.floor(scroller.scrollTop / height) - 10);
    const inView = rows.slice(first, first + Math.ceil(scroller.clientHeight / height) + 20);
    refill(body, ...inView.map((call, i) => rowOf(call, (first + i) * height)));
  }

  function list() {
    rows = callFilter()(process);
    count.textContent = counted(rows.length, "row");
    refill(notice, ...keptCallsNotice(report.processes[process]));
    scroller.scrollTop = 0;
  }

  function showChosen() {
    const at = chosenRow();
    const link = at >= 0 && rows[at][2] !== null && h("a", { href: hrefTo({ view: "timeline" }) }, "Show on timeline");
    refill(panel, at >= 0 && callSummary(process, rows[at][0], link));
    fill();
    const offset = at * rowHeight() - scroller.scrollTop;
    if (at < 0 || (offset >= 0 && offset <= scroller.clientHeight - head.offsetHeight - rowHeight())) return;
    scroller.scrollTop += offset - scroller.clientHeight / 2;
    fill();
  }

  scroller.addEventListener("scroll", fill);
  new ResizeObserver(fill).observe(scroller);
  const toolbar = h(
    "div",
    "toolbar",
    picker.element,
    search.element,
    h("label", "chip", onlyFailed, "Failed only"),
    count,
  );
  return {
    element: h("div", "calls", toolbar, notice, scroller, panel),
    show() {
      // A filter that hides the chosen call drops it, and must not move the table to another process by that.
      if (!isFiltering) process = shownProcess();
      const filters = JSON.stringify([process, state.calls, state.failed]);
      if (filters !== listedFor) list();
      listedFor = filters;
      if (state.call && chosenRow() < 0) {
        return go(isFiltering ? { call: null } : { calls: "", failed: "" }, { replace: true });
      }
      if (process !== shownProcess()) return go({ process }, { replace: true });
      picker.show();
      search.show();
      onlyFailed.checked = state.failed !== "";
      if (rows.length === 0) refill(body, noCallMatches());
      showChosen();
    },
    press(key) {
      const next = rows[chosenRow() + (key === "j" ? 1 : -1)];
      if (key === "Escape") setFilter({ calls: "" });
      else if (key !== "j" && key !== "k") return false;
      else if (next) choose(next[0]);
      return true;
    },
  };
}
