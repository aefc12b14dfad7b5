// The table of calls. Only the rows in view exist as elements.
import { firstWhere, report } from "./data.js";
import { emptyState, h, positionLabel, processPicker, refill, searchBox, searchWords, withCode } from "./dom.js";
import { commas, counted, duration, moment } from "./format.js";

/** @import { CallRow, Process, View } from "./data.js" */

const CALL_HEIGHT = 26;
const CALL_COLUMNS = ["Call", "Start", "Took", "Thread", "Stream", "Function and arguments", "Result", "Line"];

/**
 * Shows one call with its arguments. Returns null if the report left that call out.
 * @param {number} process
 * @param {number} index
 * @param {Node | false} link
 */
export function callSummary(process, index, link) {
  const { calls } = report.processes[process];
  const call = calls[firstWhere(calls, (row) => row[0] >= index)];
  if (call?.[0] !== index) return null;
  const [, , , thread, name, args, result, , , position, repeats] = call;
  const { strings } = report;
  const where = `call ${commas(index)} on T${thread}${repeats > 1 ? `, ${counted(repeats, "time")} in a row` : ""}`;
  return h(
    "div",
    "call-summary",
    h("pre", {}, h("b", {}, strings[name]), `(${strings[args]}) = ${strings[result]}`),
    h("div", "panel-head", h("span", "muted", where), link, positionLabel(strings[position])),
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

/**
 * Returns the calls that contain every word. For speed, each distinct string is searched only once.
 * @param {CallRow[]} calls
 * @param {string[]} words
 */
function callsWith(calls, words) {
  return words.reduce((left, word) => {
    const has = report.strings.map((text) => text.toLowerCase().includes(word));
    return left.filter(
      ([index, , , thread, name, args, result, , stream, position]) =>
        has[name] ||
        has[args] ||
        has[result] ||
        has[stream] ||
        has[position] ||
        word === `t${thread}` ||
        word === `${index}`,
    );
  }, calls);
}

/** @returns {View} */
export function callsView() {
  /** @type {CallRow[]} */
  let rows = [];
  let chosen = 0;
  const picker = processPicker(() => (choose(0), filter()));
  const search = searchBox("Search functions, objects, results, lines", filter);
  const onlyFailed = h("input", { type: "checkbox" });
  onlyFailed.addEventListener("change", filter);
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
    [...report.findings].reverse().map(({ place, severity }) => [`${place.process}/${place.index}`, severity]),
  );

  /**
   * @param {CallRow} call
   * @param {number} at
   */
  function rowOf([index, time, length, thread, name, args, result, failed, stream, position, repeats], at) {
    const { strings } = report;
    /** @type {(style: string, ...content: (Node | string)[]) => HTMLElement} */
    const cell = (style, ...content) => h("span", { role: "cell", class: style }, ...content);
    const severity = severities.get(`${picker.selectedIndex}/${index}`) ?? "";
    const row = h(
      "div",
      {
        class: `call ${severity}${index === chosen ? " chosen" : ""}`,
        role: "row",
        style: `top:${at * CALL_HEIGHT}px`,
      },
      cell("muted", commas(index)),
      cell("muted", length === null ? "" : moment(time, 1e3)),
      cell("", length === null ? "" : duration(length)),
      cell("", `T${thread}`),
      cell("", strings[stream]),
      cell("muted", h("b", {}, strings[name]), repeats > 1 ? ` ×${commas(repeats)} ` : "", `(${strings[args]})`),
      cell(failed ? "failed" : "muted", strings[result].replace(/^CUDA_(ERROR_)?/, "")),
      cell("muted", strings[position].split("/").at(-1) ?? ""),
    );
    row.addEventListener("click", () => choose(index));
    return row;
  }

  function fill() {
    if (rows.length === 0) return refill(body, emptyState("No call matches", "Every word must occur in the call."));
    const first = Math.max(0, Math.floor(scroller.scrollTop / CALL_HEIGHT) - 10);
    const inView = rows.slice(first, first + Math.ceil(scroller.clientHeight / CALL_HEIGHT) + 20);
    refill(body, ...inView.map((call, i) => rowOf(call, first + i)));
  }

  function filter() {
    const process = report.processes[picker.selectedIndex];
    rows = callsWith(onlyFailed.checked ? process.calls.filter((call) => call[7]) : process.calls, searchWords(search));
    count.textContent = counted(rows.length, "row");
    refill(notice, ...keptCallsNotice(process));
    body.style.height = `${rows.length * CALL_HEIGHT}px`;
    scroller.scrollTop = 0;
    fill();
  }

  /** @param {number} index */
  function choose(index) {
    chosen = index;
    const isTimed = rows.some((call) => call[0] === index && call[2] !== null);
    const link = isTimed && h("a", { href: `#timeline/${picker.selectedIndex}/${index}` }, "Show on timeline");
    refill(panel, callSummary(picker.selectedIndex, index, link));
    fill();
  }

  /** @param {number} at */
  function goTo(at) {
    if (!rows[at]) return;
    choose(rows[at][0]);
    const offset = at * CALL_HEIGHT - scroller.scrollTop;
    if (offset < 0 || offset > scroller.clientHeight - 3 * CALL_HEIGHT)
      scroller.scrollTop += offset - scroller.clientHeight / 2;
  }

  scroller.addEventListener("scroll", fill);
  new ResizeObserver(fill).observe(scroller);
  filter();
  const toolbar = h("div", "toolbar", picker, search, h("label", "chip", onlyFailed, "Failed only"), count);
  return {
    element: h("div", "calls", toolbar, notice, scroller, panel),
    show([process, index]) {
      if (!report.processes[Number(process)] || !index) return;
      picker.selectedIndex = Number(process);
      search.value = "";
      onlyFailed.checked = false;
      filter();
      goTo(firstWhere(rows, (call) => call[0] >= Number(index)));
    },
    press(key) {
      if (key !== "j" && key !== "k") return false;
      goTo(rows.findIndex((call) => call[0] === chosen) + (key === "j" ? 1 : -1));
      return true;
    },
  };
}
