// Says how the repeats of a finding differ, and steps through them.
import { report } from "./data.js";
import { button, h } from "./dom.js";
import { commas, counted } from "./format.js";
import { go, state } from "./state.js";

/** @import { Finding, Occurrence } from "./data.js" */

/** @param {Occurrence} occurrence */
function devicesOf({ message, details, related }) {
  const named = (/** @type {string[]} */ texts) => [...new Set(texts.join().match(/\bdevice \d+/g))].join(" and ");
  return named([message]) || named([...details, ...related.map(({ about }) => about)]);
}

/** @param {Occurrence} occurrence */
function ownCallersOf({ place }) {
  const outer = place.stack.slice((place.location ?? -1) + 1).map((id) => report.frames[id]);
  const own = outer.filter(([, , , isOwn]) => isOwn).map(([, position]) => report.strings[position].split("/").at(-1));
  return own.length > 0 ? `from ${own.join(", ")}` : "";
}

/** @type {[name: string, value: (occurrence: Occurrence) => string][]} */
const ASPECTS = [
  ["process", ({ place }) => report.processes[place.process].name],
  ["device", devicesOf],
  ["caller", ownCallersOf],
  ["thread", ({ place }) => `T${place.thread}`],
  ["result", ({ place }) => place.result],
];

/**
 * The numbers of the repeats that the chosen process has.
 * @param {Finding} finding
 */
const repeatsOnOffer = ({ repeats }) =>
  repeats.flatMap(({ place }, i) => (state.process === null || place.process === state.process ? [i + 1] : []));

/**
 * The chosen repeat. Failing that it is the whole finding, unless that would show the call of another process.
 * @param {Finding} finding
 */
export function chosenOccurrence(finding) {
  const isElsewhere = state.process !== null && state.process !== finding.place.process;
  return finding.repeats[(state.repeat || (isElsewhere ? repeatsOnOffer(finding)[0] : 0)) - 1] ?? finding;
}

/**
 * @param {Finding | undefined} finding
 * @param {number} step
 */
export function stepRepeat(finding, step) {
  const numbers = finding ? repeatsOnOffer(finding) : [];
  if (!finding || numbers.length === 0) return;
  const at = numbers.indexOf(finding.repeats.indexOf(chosenOccurrence(finding)) + 1);
  const repeat = numbers.at(at < 0 && step < 0 ? -1 : (at + step) % numbers.length);
  go({ finding: finding.id, repeat }, { replace: true });
}

/** @param {Finding} finding */
export function repeatStepper(finding) {
  const { repeats, repeats_left_out: leftOut } = finding;
  if (repeats.length + leftOut === 0) return false;
  const aspects = ASPECTS.filter(([, value]) => new Set(repeats.map(value)).size > 1);
  const names = new Intl.ListFormat("en-GB").format(aspects.map(([name]) => name)) || "arguments or library frames";
  const rest = leftOut > 0 ? ` The report leaves out ${counted(leftOut, "more kind")} of them.` : "";
  const options = repeatsOnOffer(finding).map((value) => {
    const repeat = repeats[value - 1];
    const traits = [
      ...aspects.map(([, of]) => of(repeat)),
      `call ${commas(repeat.place.index)}`,
      counted(repeat.count, "time"),
    ];
    return h("option", { value }, `${value} of ${repeats.length}: ${traits.filter(Boolean).join(" · ")}`);
  });
  const sentence = h("p", {}, `The repeats of this finding differ in their ${names}.${rest}`);
  if (options.length === 0) return h("div", "repeats", sentence);
  const menu = h("select", { "aria-label": "Repeat" }, h("option", { value: 0 }, "All repeats"), ...options);
  menu.value = String(repeats.indexOf(chosenOccurrence(finding)) + 1);
  menu.addEventListener("change", () => go({ finding: finding.id, repeat: Number(menu.value) }, { replace: true }));
  const previous = button("Previous", "Show the previous repeat (P)", () => stepRepeat(finding, -1));
  const next = button("Next", "Show the next repeat (N)", () => stepRepeat(finding, 1));
  return h("div", "repeats", sentence, menu, previous, next);
}
