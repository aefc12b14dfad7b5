// The one state of the page, which lives in its address. A control changes it with go(), and the views only show it.
import { callAt, report } from "./data.js";
import { commas } from "./format.js";

/** @import { Finding } from "./data.js" */

/**
 * @typedef {object} State
 * @property {string} view
 * @property {number | null} process null stands for all
 * @property {string} finding an id, or empty
 * @property {number} repeat of that finding, counted from 1; 0 stands for all
 * @property {{process: number, index: number} | null} call
 * @property {string} search among the findings
 * @property {string} rule
 * @property {string} hide severities, separated by commas
 * @property {string} calls the search among the calls
 * @property {string} failed not empty if only failed calls are listed
 * @property {string} missing says what the address names that the report lacks
 */

const TEXT_KEYS = /** @type {const} */ (["search", "rule", "hide", "calls", "failed"]);

/** @type {State} */
export const state = stateOf(location.hash);
let onChange = () => {};

/** @param {string} id */
function findingWith(id) {
  return report.findings.find((finding) => finding.id === id);
}

export const chosenFinding = () => findingWith(state.finding);

/** @param {Finding} finding */
export const isInChosenProcess = (finding) => state.process === null || finding.in_processes.includes(state.process);

/** The process of the views that can show only one. Unless the user has chosen, it follows the selection. */
export function shownProcess() {
  const finding = chosenFinding();
  const calls = report.processes.map((process) => process.stats.calls);
  const selected = state.call ?? (finding?.repeats[state.repeat - 1] ?? finding)?.place;
  return state.process ?? selected?.process ?? calls.indexOf(Math.max(...calls));
}

/**
 * Reads an address such as `#findings/ID?process=2` or `#calls/PROCESS/INDEX`. What the report lacks is dropped, and
 * is described in `missing`.
 * @param {string} hash
 * @returns {State}
 */
function stateOf(hash) {
  const [, path = "", query = ""] = /^#([^?]*)\??(.*)/s.exec(hash) ?? [];
  const [view, ...rest] = path.split("/");
  const keys = new URLSearchParams(query);
  if (rest[0]) keys.set(rest.length > 1 || view === "calls" ? "call" : "finding", rest.join("/"));
  const text = (/** @type {string} */ key) => keys.get(key) ?? "";
  const number = (/** @type {string | undefined} */ digits) => (/^\d+$/.test(digits ?? "") ? Number(digits) : NaN);
  /** @type {string[]} */
  const missing = [];
  /** @type {(key: string, isThere: unknown, complaint: string) => boolean} */
  const has = (key, isThere, complaint) => {
    if (text(key) && !isThere) missing.push(`This report has no ${complaint}`);
    return Boolean(text(key) && isThere);
  };

  const finding = findingWith(text("finding"));
  const whyNoFinding = `It may be fixed, suppressed${report.summary.findings_left_out ? ", left out" : ""} or from another run.`;
  const [process, repeat] = [number(text("process")), number(text("repeat"))];
  const [ofProcess, index] = text("call").split("/").map(number);
  const owner = report.processes[ofProcess];
  const noCall =
    owner && index > 0
      ? `call ${commas(index)} of ${owner.name}. ` +
        (index > owner.stats.calls
          ? `That made only ${commas(owner.stats.calls)}.`
          : "It was left out; cuvet dump lists it.")
      : `call ${text("call")}.`;
  const isRule = report.findings.some(({ rule }) => rule === text("rule"));
  return {
    view: view || "findings",
    process: has("process", report.processes[process], `process ${text("process")}.`) ? process : null,
    finding: has("finding", finding, `finding ${text("finding")}. ${whyNoFinding}`) ? text("finding") : "",
    repeat:
      finding && has("repeat", finding.repeats[repeat - 1], `repeat ${text("repeat")} of this finding.`) ? repeat : 0,
    call: has("call", owner && callAt(ofProcess, index), noCall) ? { process: ofProcess, index } : null,
    search: text("search"),
    rule: has("rule", isRule, `finding of the rule ${text("rule")}.`) ? text("rule") : "",
    hide: text("hide"),
    calls: text("calls"),
    failed: text("failed"),
    missing: missing.join(" "),
  };
}

/**
 * Applies changes, and drops whatever else would contradict them.
 * @param {Partial<State>} changes
 */
function changed(changes) {
  const isOtherFinding = changes.finding !== undefined && changes.finding !== state.finding && state.finding !== "";
  const next = { ...state, ...(isOtherFinding && { repeat: 0 }), ...(changes.finding && { call: null }), ...changes };
  if (next.process === null) return next;
  // A call in another process, such as the parent's in a finding's history, takes the choice of process with it.
  if (changes.call) next.process = changes.call.process;
  const finding = findingWith(next.finding);
  if (next.call?.process !== next.process) next.call = null;
  if (!finding?.in_processes.includes(next.process)) next.finding = "";
  if (finding?.repeats[next.repeat - 1]?.place.process !== next.process) next.repeat = 0;
  return next;
}

/**
 * The address of the current state with some changes.
 * @param {Partial<State>} changes
 */
export function hrefTo(changes) {
  const next = changed(changes);
  const keys = new URLSearchParams();
  if (next.process !== null) keys.set("process", String(next.process));
  if (next.finding) keys.set("finding", next.finding);
  if (next.finding && next.repeat) keys.set("repeat", String(next.repeat));
  if (next.call) keys.set("call", `${next.call.process}/${next.call.index}`);
  for (const key of TEXT_KEYS) if (next[key]) keys.set(key, next[key]);
  // What the view has selected goes into the path, which keeps the commonest links short.
  const selections = { findings: "finding", calls: "call", timeline: next.call ? "call" : "finding" };
  const own = Object.entries(selections).find(([view]) => view === next.view)?.[1] ?? "";
  const path = keys.has(own) ? `${next.view}/${keys.get(own)}` : next.view;
  keys.delete(own);
  const query = keys.toString().replaceAll("%2F", "/").replaceAll("%2C", ",");
  return `#${path}${query && `?${query}`}`;
}

// Browsers refuse more than about 200 changes of the address in ten seconds, which a held key would exceed. So the
// address is replaced at most once in this many milliseconds.
const ADDRESS_INTERVAL = 60;
let pendingAddress = "";
let addressTimer = 0;

function writeAddress() {
  addressTimer = pendingAddress ? setTimeout(writeAddress, ADDRESS_INTERVAL) : 0;
  if (pendingAddress) history.replaceState(null, "", pendingAddress);
  pendingAddress = "";
}

/**
 * @param {Partial<State>} changes
 * @param {{replace?: boolean}} how a small step, such as a typed letter, makes no new entry in the history
 */
export function go(changes, { replace = false } = {}) {
  const address = hrefTo(changes);
  if (replace) {
    pendingAddress = address;
    if (addressTimer === 0) writeAddress();
  } else {
    flushAddress();
    if (address !== location.hash) history.pushState(null, "", address);
  }
  Object.assign(state, stateOf(address));
  onChange();
}

export function flushAddress() {
  clearTimeout(addressTimer);
  writeAddress();
}

/**
 * Calls `show` now, and after every change of the state.
 * @param {() => void} show
 */
export function follow(show) {
  onChange = show;
  // A link must not leave an outdated address behind in the history.
  addEventListener("click", flushAddress, { capture: true });
  addEventListener("hashchange", () => {
    pendingAddress = "";
    Object.assign(state, stateOf(location.hash));
    show();
  });
  show();
}
