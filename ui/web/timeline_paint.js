// Draws the part of the timeline that is in view.
import { firstWhere, report } from "./data.js";
import { byteSize, timeTicks } from "./format.js";
import { LANE_HEIGHT, ROW_PADDING, endOf } from "./timeline_rows.js";

/** @import { Curve, Finding, Occurrence, Slice, Track } from "./data.js" */
/** @import { Mark, Row, Spot } from "./timeline_rows.js" */

/**
 * @typedef {object} Scene
 * @property {Row[]} rows
 * @property {number} from
 * @property {number} to
 * @property {number} scroll
 * @property {{finding: Finding, repeat: number, occurrence: Occurrence}[]} pins the most severe first
 * @property {Mark[][]} marks a list for each process in which the chosen finding is marked
 * @property {string} severity of the marks
 * @property {Spot[]} chosen one call, on its thread and its stream
 *
 * @typedef {object} Crowd The slices that are too short to draw apart, in one column of a lane.
 * @property {number} left of the first
 * @property {number} count
 * @property {number[]} widths by category
 */

export const RULER_HEIGHT = 44;
export const PINS_TOP = 24;
const FULL_BIN = 40;
const ZERO = "0".charCodeAt(0);
const KERNEL = report.categories.indexOf("kernel");
const CROWD_WIDTH = 2;
const SLICE_HEIGHT = LANE_HEIGHT - 2;

/** @param {string} name */
const withoutNamespaces = (name) => name.replace(/^(\w+::|\(anonymous namespace\)::)+/, "");

export class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Scene} scene
   */
  constructor(canvas, scene) {
    this.scene = scene;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.width = this.width * devicePixelRatio;
    canvas.height = this.height * devicePixelRatio;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.style = getComputedStyle(canvas);
    this.pen.font = `11px ${this.style.fontFamily}`;
    this.pen.textBaseline = "middle";
    this.fills = report.categories.map((name) => this.color(name));
    this.ticks = timeTicks(scene.from, scene.to, this.width / 130);
  }

  /** @param {string} name */
  color = (name) => this.style.getPropertyValue(`--${name}`);
  /** @param {number} time */
  x = (time) => ((time - this.scene.from) / (this.scene.to - this.scene.from)) * this.width;
  /** @param {Row} row */
  y = (row) => RULER_HEIGHT + row.top - this.scene.scroll;

  /** @type {(color: string, x: number, y: number, width: number, height: number) => void} */
  fill = (color, x, y, width, height) => {
    this.pen.fillStyle = color;
    this.pen.fillRect(x, y, width, height);
  };

  /** @type {(color: string, text: string, x: number, y: number) => void} */
  write = (color, text, x, y) => {
    this.pen.fillStyle = color;
    this.pen.fillText(text, x, y);
  };

  paint() {
    const { rows, marks, chosen } = this.scene;
    const visible = rows.filter((row) => this.y(row) + row.height > RULER_HEIGHT && this.y(row) < this.height);
    for (const { time } of this.ticks) this.fill(this.color("grid"), Math.round(this.x(time)), 0, 1, this.height);
    for (const row of visible) this.row(row);
    for (const spot of chosen) this.outline(spot, this.color("text"));
    for (const spot of chosen.slice(1)) this.arrow(chosen[0], spot, this.color("text"));
    const alarm = this.color(this.scene.severity);
    for (const faulty of marks.map((list) => list.filter((mark) => mark.isFaulty)))
      if (faulty.length === 2) this.arrow(faulty[0].spot, faulty[1].spot, alarm);
    /** @type {DOMRect[]} */
    const taken = marks.flat().map(({ spot }) => this.boxOf(spot));
    for (const mark of marks.flat()) this.callOut(mark, mark.isFaulty ? alarm : this.color("accent"), taken);
    this.ruler();
  }

  /** @param {Row} row */
  row(row) {
    const top = this.y(row);
    if (row.kind === "process") {
      this.fill(this.color("raised"), 0, top, this.width, row.height);
      this.write(this.color("muted"), report.processes[row.process].command.slice(0, 300), 8, top + row.height / 2);
    }
    this.fill(this.color("grid"), 0, top + row.height - 1, this.width, 1);
    if (row.curve) this.memory(row, row.curve);
    if (row.track) this.summary(row, row.track);
    row.lanes.forEach((slices, lane) => this.lane(slices, top + ROW_PADDING + lane * LANE_HEIGHT + 1));
  }

  /**
   * Draws how busy the track was in the periods whose individual calls the report left out.
   * @param {Row} row
   * @param {Track} track
   */
  summary(row, { busy, categories, detail }) {
    const { start, bin_width: binWidth } = report.processes[row.process];
    if (!busy) return;
    const { pen } = this;
    pen.save();
    pen.beginPath();
    pen.rect(0, 0, this.width, this.height);
    for (const [from, to] of detail) {
      const [left, right] = [Math.max(this.x(from), 0), Math.min(this.x(to), this.width)];
      if (right > left) pen.rect(left, 0, right - left, this.height);
    }
    pen.clip("evenodd");
    pen.globalAlpha = 0.6;
    const bottom = this.y(row) + row.height - ROW_PADDING - 1;
    const perPixel = (this.scene.to - this.scene.from) / this.width / binWidth;
    for (let x = 0; x < this.width; ++x) {
      const first = Math.floor((this.scene.from - start) / binWidth + x * perPixel);
      const count = Math.max(1, Math.round(perPixel));
      let [sum, fullest] = [0, -1];
      for (let bin = Math.max(first, 0); bin < Math.min(first + count, busy.length); ++bin) {
        sum += busy.charCodeAt(bin) - ZERO;
        if (fullest < 0 || busy[bin] > busy[fullest]) fullest = bin;
      }
      const height = 2 + ((SLICE_HEIGHT - 2) * sum) / count / FULL_BIN;
      if (sum > 0) this.fill(this.fills[Number(categories[fullest])], x, bottom - height, 1, height);
    }
    pen.restore();
  }

  /**
   * @param {Slice[]} slices
   * @param {number} top
   */
  lane(slices, top) {
    const { from, to } = this.scene;
    const ink = this.color("on-slice");
    /** @type {Map<number, Crowd>} */
    const crowds = new Map();
    for (let i = firstWhere(slices, (slice) => endOf(slice) >= from); i < slices.length && slices[i][0] <= to; ++i) {
      const [start, length, name, category] = slices[i];
      const left = Math.max(this.x(start), -4);
      const width = Math.min(this.x(start + length), this.width + 4) - left;
      if (width < CROWD_WIDTH) {
        const column = Math.floor(left / CROWD_WIDTH);
        const crowd = crowds.get(column) ?? { left, count: 0, widths: this.fills.map(() => 0) };
        crowd.widths[category] += width + Number.EPSILON;
        ++crowd.count;
        crowds.set(column, crowd);
        continue;
      }
      if (width < 6) {
        this.fill(this.fills[category], left, top, width, SLICE_HEIGHT);
        continue;
      }
      this.pen.fillStyle = this.fills[category];
      this.pen.beginPath();
      this.pen.roundRect(left, top, width - 0.5, SLICE_HEIGHT, 3);
      this.pen.fill();
      const textLeft = Math.max(left, 0) + 5;
      const label = category === KERNEL ? withoutNamespaces(report.strings[name]) : report.strings[name];
      if (width > 44) this.write(ink, this.fitted(label, left + width - textLeft - 4), textLeft, top + 11.5);
    }
    for (const [column, crowd] of crowds) this.crowd(crowd, column * CROWD_WIDTH, top);
  }

  /**
   * Draws slices that are too narrow to tell apart as one bar. The bar is filled in proportion to their total time,
   * since a solid one would make an idle GPU look busy.
   * @param {Crowd} crowd
   * @param {number} x
   * @param {number} top
   */
  crowd({ left, count, widths }, x, top) {
    const color = this.fills[widths.indexOf(Math.max(...widths))];
    if (count === 1) return this.fill(color, left, top, 1.5, SLICE_HEIGHT);
    const share = Math.min(widths.reduce((sum, width) => sum + width) / CROWD_WIDTH, 1);
    const height = Math.max(share * SLICE_HEIGHT, 1.5);
    this.pen.globalAlpha = 0.35;
    this.fill(color, x, top, CROWD_WIDTH, SLICE_HEIGHT);
    this.pen.globalAlpha = 1;
    this.fill(color, x, top + SLICE_HEIGHT - height, CROWD_WIDTH, height);
  }

  /**
   * @param {string} text
   * @param {number} room
   */
  fitted(text, room) {
    const needed = this.pen.measureText(text).width;
    return needed <= room ? text : `${text.slice(0, Math.max(0, Math.floor((text.length * (room - 10)) / needed)))}…`;
  }

  /**
   * @param {Row} row
   * @param {Curve} curve
   */
  memory(row, { points }) {
    const { pen } = this;
    const peak = points.reduce((most, [, bytes]) => Math.max(most, bytes), 1);
    const bottom = this.y(row) + row.height - 1;
    const { start, stats } = report.processes[row.process];
    const clamped = (/** @type {number} */ time) => Math.min(Math.max(this.x(time), -2), this.width + 2);
    let level = bottom;
    pen.beginPath();
    for (const [time, bytes] of points) {
      pen.lineTo(clamped(time), level);
      level = bottom - (bytes / peak) * (row.height - 8);
      pen.lineTo(clamped(time), level);
    }
    pen.lineTo(clamped(start + stats.duration_ns), level);
    pen.strokeStyle = pen.fillStyle = this.color("accent");
    pen.lineWidth = 1;
    pen.stroke();
    pen.lineTo(clamped(start + stats.duration_ns), bottom);
    pen.globalAlpha = 0.14;
    pen.fill();
    pen.globalAlpha = 1;
    this.write(this.color("muted"), `peak ${byteSize(peak)}`, 8, bottom - 12);
  }

  /** @param {Spot} spot */
  boxOf({ row, lane, slice }) {
    const [left, right] = [slice[0], endOf(slice)].map((time) => Math.min(Math.max(this.x(time), -1e4), 1e4));
    const top = this.y(row) + ROW_PADDING + lane * LANE_HEIGHT + 1;
    return new DOMRect(left, top, Math.max(right - left, 2), SLICE_HEIGHT);
  }

  /**
   * @param {Spot} spot
   * @param {string} color
   */
  outline(spot, color) {
    const box = this.boxOf(spot);
    this.pen.strokeStyle = color;
    this.pen.lineWidth = 2;
    this.pen.beginPath();
    this.pen.roundRect(box.x - 2, box.y - 2, box.width + 3.5, box.height + 4, 4);
    this.pen.stroke();
  }

  /**
   * @param {Spot} first
   * @param {Spot} second
   * @param {string} color
   */
  arrow(first, second, color) {
    const { pen } = this;
    const [a, b] = [this.boxOf(first), this.boxOf(second)];
    const [fromY, toY, toX] = [a.y + a.height / 2, b.y + b.height / 2, b.x - 4];
    const fromX = Math.min(a.right + 2, Math.max(a.x - 2, toX - 30));
    const bend = Math.max((toX - fromX) / 2, 24);
    pen.strokeStyle = pen.fillStyle = color;
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    pen.bezierCurveTo(fromX < a.x ? fromX - bend : fromX + bend, fromY, toX - bend, toY, toX - 5, toY);
    pen.stroke();
    pen.fill(new Path2D(`M${toX},${toY} l-8,-4.5 v9 z`));
  }

  /**
   * @param {Mark} mark
   * @param {string} color
   * @param {DOMRect[]} taken what the label must not cover
   */
  callOut({ spot, label }, color, taken) {
    const box = this.boxOf(spot);
    if (box.right < 0 || box.x > this.width || box.bottom < RULER_HEIGHT) return;
    const text = this.fitted(label, 320);
    const width = this.pen.measureText(text).width + 14;
    const tag = new DOMRect(Math.max(2, Math.min(box.x - 2, this.width - width - 2)), box.y - 24, width, 19);
    const covers = (/** @type {DOMRect} */ other) =>
      tag.x < other.right && other.x < tag.right && tag.y < other.bottom && other.y < tag.bottom;
    if (tag.y < RULER_HEIGHT || taken.some(covers)) tag.y = box.bottom + 5;
    while (taken.some(covers)) tag.y += 21;
    taken.push(tag);
    this.outline(spot, color);
    this.fill(color, Math.max(box.x, 3), Math.min(tag.bottom, box.bottom), 1.5, Math.max(tag.y - box.bottom, 4));
    this.pen.beginPath();
    this.pen.roundRect(tag.x, tag.y, tag.width, tag.height, 4);
    this.pen.fill();
    this.write(this.color("surface"), text, tag.x + 7, tag.y + 10);
  }

  ruler() {
    this.fill(this.color("surface"), 0, 0, this.width, RULER_HEIGHT);
    this.fill(this.color("border"), 0, RULER_HEIGHT - 1, this.width, 1);
    for (const { time, label } of this.ticks) {
      this.fill(this.color("border"), Math.round(this.x(time)), 4, 1, 16);
      this.write(this.color("muted"), label, this.x(time) + 5, 12);
    }
    // The most severe are drawn last, on top.
    for (const { finding, occurrence } of [...this.scene.pins].reverse()) {
      const [{ severity }, { place, periods }] = [finding, occurrence];
      this.pen.globalAlpha = 0.3;
      for (const period of periods) {
        const [left, right] = period.map((time) => Math.min(Math.max(this.x(time), -2), this.width));
        this.fill(this.color(severity), left, PINS_TOP + 3, Math.max(right - left, 1), 8);
      }
      this.pen.globalAlpha = 1;
      this.pen.fillStyle = this.color(severity);
      this.pen.fill(new Path2D(`M${this.x(place.time)},${RULER_HEIGHT - 2} l-5,-7 v-8 h10 v8 z`));
    }
  }
}
