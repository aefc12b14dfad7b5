// The timeline view: its controls and its current selection.
import { callSummary } from "./calls.js";
import { processPicker } from "./controls.js";
import { occurrencesOf, positionOf, report } from "./data.js";
import { button, h, positionLabel, refill, withCode } from "./dom.js";
import { severityBadge } from "./finding.js";
import { commas, duration, moment } from "./format.js";
import { chosenOccurrence, repeatStepper, stepRepeat } from "./repeats.js";
import { chosenFinding, go, hrefTo, isInChosenProcess, state } from "./state.js";
import { PINS_TOP, Painter, RULER_HEIGHT } from "./timeline_paint.js";
import {
  LANE_HEIGHT,
  endOf,
  filledLanes,
  layOutRows,
  marksOf,
  nearestSpot,
  neighbourOf,
  spotAt,
  spotsOfCall,
} from "./timeline_rows.js";

/** @import { Finding, View } from "./data.js" */
/** @import { Scene } from "./timeline_paint.js" */
/** @import { Spot } from "./timeline_rows.js" */

const SHORTEST_VIEW = 100;
// How many calls to show for a slow pattern, which can be recognized only over several iterations.
const CALLS_OF_A_PATTERN = 24;

function timelineNotice() {
  const notes = [];
  if (report.processes.some(({ calls_kept: kept }) => kept === "some")) {
    notes.push(
      "This run is too long to show in full. Pale bars summarize how busy each track was; " +
        "single calls are kept around each finding and at the start and the end.",
    );
  }
  if (!report.processes.some(({ stats }) => stats.gpu_timing)) {
    notes.push("Streams show when work was submitted. Record with `--gpu-timing` to see when it ran.");
  }
  return notes.length > 0 && h("p", "notice", ...withCode(notes.join(" ")));
}

/** @implements {View} */
export class TimelineView {
  /** @type {Scene} */
  scene = { rows: [], pins: [], from: 0, to: 1, scroll: 0, marks: [], severity: "error", chosen: [] };
  canvas = h("canvas", {
    tabindex: 0,
    role: "img",
    "aria-label": "Timeline. W and S zoom, A and D pan. Comma, period and the up and down arrows choose a slice.",
  });
  labels = h("div", "labels");
  scroller = h("div", "tracks", this.labels, this.canvas);
  tooltip = h("div", { class: "tooltip", hidden: "" });
  range = h("output", "range muted");
  panel = h("div", { class: "panel", "aria-live": "polite" });
  picker = h("select", { "aria-label": "Jump to a finding" });
  processes = processPicker({ allowsAll: true });
  isDrawPending = false;
  /** @type {number | null | undefined} the process that the rows were laid out for */
  laidOutFor;
  /** What was selected when the view was last shown. While that stays the same, so does the zoom. */
  shownSelection = "";
  /** @type {Spot | undefined} the selected slice; a call can have several, and a range has no call */
  current;
  /** @type {Spot | undefined} one that is about to be selected */
  picked;

  constructor() {
    this.picker.hidden = report.findings.length === 0;
    this.picker.addEventListener("change", () => go({ finding: this.picker.value }));
    const legend = report.categories.map((name) => h("span", {}, h("i", { style: `background:var(--${name})` }), name));
    const toolbar = h(
      "div",
      "toolbar",
      this.processes.element,
      this.picker,
      button("+", "Zoom in (W)", () => this.zoom(0.5)),
      button("−", "Zoom out (S)", () => this.zoom(2)),
      button("Fit", "Show the whole run (0)", () => this.fit()),
      this.range,
      h("div", "legend", ...legend),
    );
    this.element = h("div", "timeline", toolbar, timelineNotice(), this.scroller, this.panel, this.tooltip);
    this.listen();
  }

  layOut() {
    const isFirst = this.laidOutFor === undefined;
    this.laidOutFor = state.process;
    this.scene.rows = layOutRows(state.process);
    const findings = report.findings.filter(isInChosenProcess);
    this.scene.pins = findings
      .flatMap((finding) =>
        occurrencesOf(finding).map((occurrence, i) => ({
          finding,
          occurrence,
          repeat: occurrence === finding ? 0 : i + 1,
        })),
      )
      .filter(({ occurrence }) => state.process === null || occurrence.place.process === state.process);
    refill(
      this.labels,
      h("div", { class: "corner", style: `height:${RULER_HEIGHT}px` }, "Findings"),
      ...this.scene.rows.map(({ kind, label, height }) =>
        h("div", { class: `label ${kind}`, style: `height:${height}px`, title: label }, h("span", {}, label)),
      ),
    );
    refill(
      this.picker,
      h("option", { value: "" }, "Jump to a finding…"),
      ...findings.map(({ id, rule, place }) =>
        h("option", { value: id }, `${rule}  ${positionOf(place).split("/").at(-1)}`),
      ),
    );
    if (isFirst) this.fit();
  }

  listen() {
    const { canvas, scroller } = this;
    new ResizeObserver(() => this.draw()).observe(scroller);
    scroller.addEventListener("scroll", () => this.draw());
    addEventListener("themechange", () => this.draw());
    canvas.addEventListener("wheel", (event) => {
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      if (!isSideways && !event.ctrlKey && !event.metaKey && scroller.scrollHeight > scroller.clientHeight) return;
      event.preventDefault();
      if (isSideways) this.pan(event.deltaX / canvas.clientWidth);
      else this.zoom(Math.exp(event.deltaY / 400), event.offsetX / canvas.clientWidth);
    });
    let dragged = 0;
    canvas.addEventListener("pointerdown", (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return this.hover(event);
      dragged += Math.abs(event.movementX);
      this.pan(-event.movementX / canvas.clientWidth);
    });
    canvas.addEventListener("pointerleave", () => (this.tooltip.hidden = true));
    canvas.addEventListener("click", (event) => {
      if (dragged > 3) return;
      const { pin, spot } = this.under(event);
      if (pin) go({ finding: pin.finding.id, repeat: pin.repeat, call: null });
      else if (spot) this.select(spot);
    });
  }

  draw() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => {
      this.isDrawPending = false;
      if (this.scroller.clientHeight === 0) return;
      this.canvas.style.height = `${this.scroller.clientHeight}px`;
      this.scene.scroll = this.scroller.scrollTop;
      new Painter(this.canvas, this.scene).paint();
    });
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  look(from, to) {
    const margin = report.duration * 0.02;
    const span = Math.max(Math.min(to - from, report.duration + 2 * margin), SHORTEST_VIEW);
    this.scene.from = Math.max(-margin, Math.min(from, report.duration + margin - span));
    this.scene.to = this.scene.from + span;
    this.range.textContent = `${duration(span)} from ${moment(Math.max(this.scene.from, 0), span / 100)}`;
    this.tooltip.hidden = true;
    this.draw();
  }

  fit() {
    const from = Math.min(...report.processes.map((process) => process.first_call));
    const margin = (report.duration - from) * 0.02;
    this.look(from - margin, report.duration + margin);
  }

  /** @param {number} factor */
  zoom(factor, anchor = 0.5) {
    const { from, to } = this.scene;
    const fixed = from + (to - from) * anchor;
    const span = Math.max((to - from) * factor, SHORTEST_VIEW);
    this.look(fixed - span * anchor, fixed + span * (1 - anchor));
  }

  /** @param {number} share of the width */
  pan(share) {
    const { from, to } = this.scene;
    this.look(from + (to - from) * share, to + (to - from) * share);
  }

  /** @param {Spot[]} spots if their rows do not all fit, the last one's does */
  reveal(spots) {
    if (spots.length === 0) return;
    const from = Math.min(...spots.map(({ slice }) => slice[0]));
    const to = Math.max(...spots.map(({ slice }) => endOf(slice)));
    const margin = Math.max((to - from) * (spots.length > 1 ? 0.2 : 4), 2000);
    this.look(from - margin, to + margin);
    const tops = spots.map(({ row }) => row.top);
    const room = this.scroller.clientHeight - RULER_HEIGHT;
    const centered = (Math.min(...tops) + Math.max(...tops) - room) / 2;
    const last = tops[tops.length - 1];
    this.scroller.scrollTop = Math.min(Math.max(centered, last + 2 * LANE_HEIGHT - room), last - LANE_HEIGHT);
  }

  /**
   * @param {MouseEvent} event
   * @returns {{pin?: Scene["pins"][0], spot?: Spot}}
   */
  under({ offsetX, offsetY }) {
    const { from, to, rows, scroll, pins } = this.scene;
    const perPixel = (to - from) / this.canvas.clientWidth;
    const time = from + offsetX * perPixel;
    if (offsetY < PINS_TOP) return {};
    if (offsetY < RULER_HEIGHT) {
      const pinned = pins.find(({ occurrence }) => Math.abs(occurrence.place.time - time) <= 6 * perPixel);
      const lasting = pins.find(({ occurrence }) =>
        occurrence.periods.some(([start, end]) => start <= time && time <= end),
      );
      return { pin: pinned ?? lasting };
    }
    const y = offsetY - RULER_HEIGHT + scroll;
    const row = rows.find(({ top, height }) => top <= y && y < top + height);
    return { spot: row && spotAt(row, y, time, 3 * perPixel) };
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { pin, spot } = this.under(event);
    this.tooltip.hidden = !pin && !spot;
    this.canvas.style.cursor = this.tooltip.hidden ? "" : "pointer";
    if (pin) refill(this.tooltip, h("b", {}, pin.finding.rule), " ", ...withCode(pin.occurrence.message));
    if (spot) refill(this.tooltip, h("b", {}, report.strings[spot.slice[2]]), ` ${duration(spot.slice[1])}`);
    this.tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - this.tooltip.offsetWidth - 8)}px`;
    this.tooltip.style.top = `${event.clientY + 16}px`;
  }

  /**
   * Puts a slice that the user has picked into the address, without moving the view.
   * @param {Spot} spot
   */
  select(spot) {
    const [, , , , index] = spot.slice;
    this.picked = spot;
    go({ call: index === 0 ? null : { process: spot.row.process, index } }, { replace: true });
  }

  /** @param {{along?: number, across?: number}} step */
  move(step) {
    const { rows, from, to } = this.scene;
    const [first] = filledLanes(rows);
    const next = this.current ? neighbourOf(rows, this.current, step) : first && nearestSpot(first, from);
    if (!next) return;
    this.select(next);
    const start = next.slice[0];
    if (start > to || endOf(next.slice) < from) this.look(start - (to - from) / 2, start + (to - from) / 2);
    this.labels.children[rows.indexOf(next.row) + 1].scrollIntoView({ block: "nearest" });
  }

  /** @param {Spot} spot */
  choose(spot) {
    this.current = spot;
    const { row, slice } = spot;
    const [start, length, name, , call] = slice;
    const ofCall = spotsOfCall(this.scene.rows, row.process, call);
    this.scene.chosen = row.track?.kind === "thread" ? ofCall : [...ofCall.slice(0, 1), spot];
    const when = `${duration(length)} on ${row.label}, from ${moment(start, Math.max(length / 10, 1))}`;
    refill(
      this.panel,
      h("div", "panel-head", h("b", {}, report.strings[name]), h("span", "muted", when)),
      callSummary(row.process, call, h("a", { href: hrefTo({ view: "calls" }) }, "Show among the calls")),
    );
    this.draw();
  }

  /**
   * Marks the chosen repeat of a finding. If none is chosen, it marks the first in each process.
   * @param {Finding} finding
   */
  mark(finding) {
    const all = occurrencesOf(finding);
    const firsts = all.filter(({ place }, i) => all[i - 1]?.place.process !== place.process);
    this.scene.severity = finding.severity;
    this.scene.marks = (state.repeat > 0 ? [chosenOccurrence(finding)] : firsts).map((occurrence) =>
      marksOf(this.scene.rows, occurrence, finding.rule).sort((a, b) => a.spot.slice[4] - b.spot.slice[4]),
    );
  }

  /** @param {Finding} finding */
  describe(finding) {
    const occurrence = chosenOccurrence(finding);
    const links = this.scene.marks.flat().map(({ spot: { row, slice }, label }) => {
      const href = hrefTo({ call: { process: row.process, index: slice[4] } });
      const process = report.processes.length > 1 && ` of ${report.processes[row.process].name}`;
      return h("li", {}, h("a", { href }, `call ${commas(slice[4])}`), ` ${label}, on ${row.label}`, process);
    });
    refill(
      this.panel,
      h(
        "div",
        "panel-head",
        severityBadge(finding),
        h("a", { href: hrefTo({ view: "findings" }) }, h("b", {}, finding.rule)),
        h("span", {}, ...withCode(occurrence.message)),
        positionLabel(positionOf(occurrence.place)),
      ),
      occurrence.time_ns > 0 && h("p", "muted", ...withCode(occurrence.details.join("; "))),
      h("ul", "marks", ...links),
      repeatStepper(finding),
    );
  }

  /** @param {Finding} finding */
  focus(finding) {
    const { rows, marks } = this.scene;
    const { place, time_ns: cost } = chosenOccurrence(finding);
    this.look(place.time - 1e5, place.time + 1e5);
    // The rows of the last spot are the ones that are sure to be in view, so the first process comes last.
    const spots = [...marks]
      .reverse()
      .flat()
      .flatMap(({ spot }) => spotsOfCall(rows, spot.row.process, spot.slice[4]));
    const [own] = spotsOfCall(rows, place.process, place.index);
    if (own && cost > 0) {
      const lane = own.row.lanes[own.lane];
      spots.unshift({ ...own, slice: lane[Math.min(lane.indexOf(own.slice) + CALLS_OF_A_PATTERN, lane.length - 1)] });
    }
    this.reveal(spots);
  }

  show() {
    this.processes.show();
    if (this.laidOutFor !== state.process) this.layOut();
    const { call } = state;
    const finding = chosenFinding();
    const spots = call ? spotsOfCall(this.scene.rows, call.process, call.index) : [];
    const selection = JSON.stringify([state.process, state.finding, state.repeat, call]);
    const isNew = selection !== this.shownSelection;
    const spot = this.picked ?? (isNew ? spots[0] : this.current);
    const shouldMove = isNew && !this.picked;
    this.shownSelection = selection;
    this.picked = this.current = undefined;
    this.picker.value = state.finding;
    Object.assign(this.scene, { marks: [], chosen: [] });
    if (finding) this.mark(finding);

    const hint = call
      ? `Call ${commas(call.index)} is not on the timeline: it only asked for a value, and was not timed.`
      : "Click a call or a finding's pin, or press the period. Drag to pan; Ctrl and the wheel, or W and S, zoom.";
    if (spot) this.choose(spot);
    else if (finding && !call) this.describe(finding);
    else refill(this.panel, h("p", "muted", hint));
    if (shouldMove && finding && !call) this.focus(finding);
    if (shouldMove) this.reveal(spots);
    this.draw();
  }

  /** @param {number} step */
  jump(step) {
    const next = this.picker.options[this.picker.selectedIndex + step];
    if (next?.value) go({ finding: next.value }, { replace: true });
  }

  deselect() {
    const hadSlice = this.current || state.call;
    this.current = undefined;
    go(hadSlice ? { call: null } : { finding: "" }, { replace: true });
  }

  /** @param {string} key */
  press(key) {
    if (key === "w" || key === "+" || key === "=") this.zoom(0.7);
    else if (key === "s" || key === "-") this.zoom(1 / 0.7);
    else if (key === "a" || key === "ArrowLeft") this.pan(-0.15);
    else if (key === "d" || key === "ArrowRight") this.pan(0.15);
    else if (key === "j" || key === "k") this.jump(key === "j" ? 1 : -1);
    else if (key === "n" || key === "p") stepRepeat(chosenFinding(), key === "n" ? 1 : -1);
    else if (key === "." || key === ",") this.move({ along: key === "." ? 1 : -1 });
    else if (key === "ArrowDown" || key === "ArrowUp") this.move({ across: key === "ArrowDown" ? 1 : -1 });
    else if (key === "Escape") this.deselect();
    else if (key === "0") this.fit();
    else return false;
    return true;
  }
}
