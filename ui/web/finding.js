// One finding in full.
import { kernelOf, positionOf, report } from "./data.js";
import { button, h, positionLabel, withCode } from "./dom.js";
import { commas, counted, duration } from "./format.js";
import { sourceBlock, stackList } from "./place.js";
import { flushAddress, go, hrefTo } from "./state.js";

/** @import { Finding, Occurrence, Place, Related } from "./data.js" */

/** @param {Finding} finding */
export const severityBadge = (finding) => h("span", `badge ${finding.severity}`, finding.severity);

/** @param {Place} place */
const callLink = ({ process, index }) =>
  h("a", { href: hrefTo({ view: "calls", call: { process, index } }) }, `call ${commas(index)}`);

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
  return button("Copy link", "Copy the address of this finding", async () => {
    go({ finding: finding.id }, { replace: true });
    flushAddress();
    const copied = navigator.clipboard?.writeText(location.href).then(
      () => true,
      () => false,
    );
    // Changing the address has drawn the finding again, with a new button.
    const element = document.querySelector(".finding-head button");
    if (element) element.textContent = (await copied) ? "Copied" : "See the address bar";
  });
}

/**
 * @param {Finding} finding
 * @param {Occurrence} occurrence the finding itself, or one of its repeats
 * @param {Node | false} stepper
 */
export function findingInFull(finding, occurrence, stepper) {
  const { place, library, count, time_ns: cost, details, related } = occurrence;
  const kernel = kernelOf(place.process, place.index);
  /** @type {(name: string, ...value: (Node | string)[]) => HTMLElement} */
  const fact = (name, ...value) => h("div", {}, h("dt", {}, name), h("dd", {}, ...value));
  const onTimeline = hrefTo({ view: "timeline", finding: finding.id, call: null });
  return h(
    "article",
    finding.severity,
    h(
      "div",
      "finding-head",
      severityBadge(finding),
      h("b", {}, finding.rule),
      copyLinkButton(finding),
      h("a", { class: "button primary", href: onTimeline }, "Show on timeline"),
    ),
    h("h2", {}, ...withCode(occurrence.message)),
    stepper,
    h(
      "dl",
      "facts",
      fact("Call", h("code", {}, place.call)),
      library && fact("Made by", library),
      fact("Result", h("code", {}, place.result || "did not return")),
      fact("When", callLink(place), ` on T${place.thread}, at ${duration(place.time)}`),
      count > 1 && fact("Seen", counted(count, "time")),
      cost > 0 && fact("Cost", duration(cost)),
      report.processes.length > 1 && fact("In", occurrence.processes),
      kernel !== undefined && fact("Kernel", h("code", {}, report.strings[kernel])),
    ),
    sourceBlock(place),
    details.length > 0 && h("ul", "details", ...details.map(detailItem)),
    h(
      "div",
      "help",
      h("b", {}, finding.severity === "note" ? "What it means" : "What to do"),
      h("p", {}, ...withCode(occurrence.help)),
    ),
    related.length > 0 && h("h3", {}, "History"),
    ...historyOf(related),
    h("h3", {}, "Stack"),
    stackList(place),
    h("p", "muted", "More about this rule: ", h("code", {}, `cuvet explain ${finding.rule}`)),
  );
}
