// The timeline view: its controls and its current selection.
import { callSummary } from "./calls.js";
import { positionOf, report } from "./data.js";
import { button, h, positionLabel, refill, withCode } from "./dom.js";
import { severityBadge } from "./findings.js";
import { commas, duration, moment } from "./format.js";
import { PINS_TOP, Painter, RULER_HEIGHT } from "./timeline_paint.js";
import { LANE_HEIGHT, endOf, layOutRows, marksOf, spotAt, spotsOfCall } from "./timeline_rows.js";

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
  scene = { rows: layOutRows(), from: 0, to: 1, scroll: 0, marks: [], severity: "error", chosen: [] };
  canvas = h("canvas", { tabindex: 0, role: "img", "aria-label": "Timeline. W and S zoom, A and D pan." });
  tooltip = h("div", { class: "tooltip", hidden: "" });
  range = h("output", "range muted");
  panel = h("div", { class: "panel", "aria-live": "polite" });
  picker = h("select", { "aria-label": "Jump to a finding" }, h("option", { value: "" }, "Jump to a finding…"));
  isDrawPending = false;

  constructor() {
    const labels = this.scene.rows.map(({ kind, label, height }) =>
      h("div", { class: `label ${kind}`, style: `height:${height}px`, title: label }, h("span", {}, label)),
    );
    const corner = h("div", { class: "corner", style: `height:${RULER_HEIGHT}px` }, "Findings");
    this.scroller = h("div", "tracks", h("div", "labels", corner, ...labels), this.canvas);
    for (const { id, rule, place } of report.findings) {
      this.picker.append(h("option", { value: id }, `${rule}  ${positionOf(place).split("/").at(-1)}`));
    }
    this.picker.hidden = report.findings.length === 0;
    this.picker.addEventListener("change", () => (location.hash = `timeline/${this.picker.value}`));
    const legend = report.categories.map((name) => h("span", {}, h("i", { style: `background:var(--${name})` }), name));
    const toolbar = h(
      "div",
      "toolbar",
      this.picker,
      button("+", "Zoom in (W)", () => this.zoom(0.5)),
      button("−", "Zoom out (S)", () => this.zoom(2)),
      button("Fit", "Show the whole run (0)", () => this.fit()),
      this.range,
      h("div", "legend", ...legend),
    );
    this.element = h("div", "timeline", toolbar, timelineNotice(), this.scroller, this.panel, this.tooltip);
    this.listen();
    this.fit();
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
      const { finding, spot } = this.under(event);
      if (finding) location.hash = `timeline/${finding.id}`;
      else if (spot) this.choose(spot);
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
   * @returns {{finding?: Finding, spot?: Spot}}
   */
  under({ offsetX, offsetY }) {
    const { from, to, rows, scroll } = this.scene;
    const perPixel = (to - from) / this.canvas.clientWidth;
    const time = from + offsetX * perPixel;
    if (offsetY < PINS_TOP) return {};
    if (offsetY < RULER_HEIGHT) {
      const pinned = report.findings.find(({ place }) => Math.abs(place.time - time) <= 6 * perPixel);
      const goesOn = (/** @type {Finding} */ { periods }) =>
        periods.some(([start, end]) => start <= time && time <= end);
      return { finding: pinned ?? report.findings.find(goesOn) };
    }
    const y = offsetY - RULER_HEIGHT + scroll;
    const row = rows.find(({ top, height }) => top <= y && y < top + height);
    return { spot: row && spotAt(row, y, time, 3 * perPixel) };
  }

  /** @param {MouseEvent} event */
  hover(event) {
    const { finding, spot } = this.under(event);
    this.tooltip.hidden = !finding && !spot;
    this.canvas.style.cursor = this.tooltip.hidden ? "" : "pointer";
    if (finding) refill(this.tooltip, h("b", {}, finding.rule), " ", ...withCode(finding.message));
    if (spot) refill(this.tooltip, h("b", {}, report.strings[spot.slice[2]]), ` ${duration(spot.slice[1])}`);
    this.tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - this.tooltip.offsetWidth - 8)}px`;
    this.tooltip.style.top = `${event.clientY + 16}px`;
  }

  /** @param {Spot} spot */
  choose(spot) {
    const { row, slice } = spot;
    const [start, length, name, , call] = slice;
    const ofCall = spotsOfCall(this.scene.rows, row.process, call);
    this.scene.chosen = row.track?.kind === "thread" ? ofCall : [...ofCall.slice(0, 1), spot];
    const when = `${duration(length)} on ${row.label}, from ${moment(start, Math.max(length / 10, 1))}`;
    refill(
      this.panel,
      h("div", "panel-head", h("b", {}, report.strings[name]), h("span", "muted", when)),
      callSummary(row.process, call, h("a", { href: `#calls/${row.process}/${call}` }, "Show among the calls")),
    );
    this.draw();
  }

  /** @param {Finding} finding */
  focus(finding) {
    const marks = marksOf(this.scene.rows, finding).sort((a, b) => a.spot.slice[4] - b.spot.slice[4]);
    Object.assign(this.scene, { marks, severity: finding.severity });
    const links = marks.map(({ spot: { row, slice }, label }) =>
      h(
        "li",
        {},
        h("a", { href: `#timeline/${row.process}/${slice[4]}` }, `call ${commas(slice[4])}`),
        ` ${label}, on ${row.label}`,
      ),
    );
    refill(
      this.panel,
      h(
        "div",
        "panel-head",
        severityBadge(finding),
        h("a", { href: `#findings/${finding.id}` }, h("b", {}, finding.rule)),
        h("span", {}, ...withCode(finding.message)),
        positionLabel(positionOf(finding.place)),
      ),
      finding.time_ns > 0 && h("p", "muted", ...withCode(finding.details.join("; "))),
      h("ul", "marks", ...links),
    );
    this.look(finding.place.time - 1e5, finding.place.time + 1e5);
    const spots = marks.flatMap(({ spot }) => spotsOfCall(this.scene.rows, spot.row.process, spot.slice[4]));
    const [own] = spotsOfCall(this.scene.rows, finding.place.process, finding.place.index);
    if (own && finding.time_ns > 0) {
      const lane = own.row.lanes[own.lane];
      spots.unshift({ ...own, slice: lane[Math.min(lane.indexOf(own.slice) + CALLS_OF_A_PATTERN, lane.length - 1)] });
    }
    this.reveal(spots);
  }

  /** @param {string[]} path a finding, or a process and a call */
  show(path) {
    Object.assign(this.scene, { marks: [], chosen: [] });
    const finding = report.findings.find(({ id }) => id === path[0]);
    const spots = path.length === 2 ? spotsOfCall(this.scene.rows, Number(path[0]), Number(path[1])) : [];
    this.picker.value = finding?.id ?? "";
    refill(
      this.panel,
      h("p", "muted", "Click a call or a finding's pin. Drag to pan; Ctrl and the wheel, or W and S, zoom."),
    );
    if (finding) this.focus(finding);
    if (spots.length > 0) this.choose(spots[0]);
    this.reveal(spots);
    this.draw();
  }

  /** @param {number} step */
  jump(step) {
    const next = report.findings[this.picker.selectedIndex - 1 + step];
    if (next) location.replace(`#timeline/${next.id}`);
  }

  /** @param {string} key */
  press(key) {
    if (key === "w" || key === "+" || key === "=") this.zoom(0.7);
    else if (key === "s" || key === "-") this.zoom(1 / 0.7);
    else if (key === "a" || key === "ArrowLeft") this.pan(-0.15);
    else if (key === "d" || key === "ArrowRight") this.pan(0.15);
    else if (key === "j" || key === "k") this.jump(key === "j" ? 1 : -1);
    else if (key === "0") this.fit();
    else return false;
    return true;
  }
}
