// Live memory over time on each device, and who held it.
import { processSheet } from "./controls.js";
import { firstWhere } from "./data.js";
import { card, emptyState, h, positionLabel, refill, svg } from "./dom.js";
import { flameGraph } from "./flame.js";
import { byteSize, commas, counted, duration, timeTicks } from "./format.js";
import { sortableTable } from "./table.js";

/** @import { Curve, Holder, MemoryStats, Process, Site, View } from "./data.js" */

const CHART = { height: 230, left: 64, right: 16, top: 22, bottom: 26 };

const capitalized = (/** @type {string} */ text) => text[0].toUpperCase() + text.slice(1);

/** @param {Site} site */
export function siteLabel({ call, position, function: inside, owner }) {
  if (!call) return h("span", "muted", "other call sites");
  const how = [position && inside && `in ${inside}`, owner ? `${call} by ${owner}` : call].filter(Boolean).join(" · ");
  return h("span", "site", position && positionLabel(position), h("span", { class: "muted", title: how }, how));
}

/**
 * @param {string} title
 * @param {number} bytes
 * @param {Holder[]} holders
 * @param {string} noun
 */
function holdersTable(title, bytes, holders, noun) {
  const table = sortableTable(
    holders,
    [
      { title: "Call site", value: ({ site }) => site.position, cell: ({ site }) => siteLabel(site) },
      { title: `${capitalized(noun)}s`, value: (row) => row.blocks, unit: commas },
      { title: "Size", value: (row) => row.bytes, unit: byteSize, bar: true },
    ],
    "Everything was released.",
  );
  return h("div", {}, h("h3", {}, title, h("b", {}, byteSize(bytes))), table);
}

/**
 * @param {Process} process
 * @param {MemoryStats} memory
 * @param {Curve["points"]} points
 * @param {Curve["points"]} piecePoints
 * @param {number} width
 */
function memoryChart({ start, first_call: from, stats }, memory, points, piecePoints, width) {
  const { height, left, right, top, bottom } = CHART;
  const span = Math.max(start + stats.duration_ns - from, 1);
  const step = Math.max(2 ** Math.ceil(Math.log2(memory.peak_bytes / 5)), 1);
  const ceiling = Math.max(Math.ceil(memory.peak_bytes / step), 1) * step;
  const x = (/** @type {number} */ time) => left + ((time - from) / span) * (width - left - right);
  const y = (/** @type {number} */ bytes) => height - bottom - (bytes / ceiling) * (height - top - bottom);
  const chart = svg("svg", { width, height, role: "img", "aria-label": `Live memory of ${memory.name} over time` });
  for (let bytes = 0; bytes <= ceiling; bytes += step) {
    chart.append(
      svg("path", { class: "rule", d: `M${left},${Math.round(y(bytes)) + 0.5} H${width - right}` }),
      svg("text", { x: left - 8, y: y(bytes) + 4, "text-anchor": "end" }, byteSize(bytes)),
    );
  }
  for (const { time, label } of timeTicks(from, from + span, width / 130)) {
    chart.append(svg("text", { x: x(time), y: height - 6, "text-anchor": "middle" }, label));
  }
  const draw = (/** @type {Curve["points"]} */ curve, /** @type {string} */ kind) => {
    const steps = curve.map(([time, bytes]) => `H${x(time).toFixed(1)} V${y(bytes).toFixed(1)}`).join("");
    const line = `M${left},${y(0)} ${steps} H${width - right}`;
    chart.append(
      svg("path", { class: `area ${kind}`, d: `${line} V${y(0)} Z` }),
      svg("path", { class: `curve ${kind}`, d: line }),
    );
  };
  draw(points, memory.pieces ? "reserved" : "");
  if (memory.pieces) draw(piecePoints, "");
  const { peak_ns, peak_bytes } = memory.pieces ?? memory;
  const [peakX, peakY] = [x(start + peak_ns), y(peak_bytes)];
  const cursor = svg("path", { class: "cursor" });
  const reading = svg("text", { class: "reading", x: left, y: 12 });
  chart.append(
    svg("circle", { class: "peak", cx: peakX, cy: peakY, r: 4 }),
    svg(
      "text",
      { class: "reading", x: peakX, y: peakY - 9, "text-anchor": peakX > width - 90 ? "end" : "middle" },
      "peak",
    ),
    cursor,
    reading,
  );
  chart.addEventListener("pointermove", ({ clientX }) => {
    const share = (clientX - chart.getBoundingClientRect().x - left) / (width - left - right);
    const time = from + span * Math.min(Math.max(share, 0), 1);
    const sizeOn = (/** @type {Curve["points"]} */ curve) =>
      byteSize(curve[firstWhere(curve, (point) => point[0] > time) - 1]?.[1] ?? 0);
    const inPieces = memory.pieces ? `${sizeOn(piecePoints)} in ${memory.pieces.noun}s, of ` : "";
    cursor.setAttribute("d", `M${x(time)},${top} V${y(0)}`);
    reading.textContent = `${inPieces}${sizeOn(points)} at ${duration(time)}`;
  });
  chart.addEventListener("pointerleave", () => {
    cursor.removeAttribute("d");
    reading.textContent = "";
  });
  return chart;
}

/**
 * @param {Process} process
 * @param {MemoryStats} memory
 */
function memoryCard(process, memory) {
  const [points, piecePoints] = [process.curves, process.piece_curves].map(
    (curves) => curves.find(({ device }) => device === (memory.device ?? -1))?.points ?? [],
  );
  const frame = h("div", { class: "chart", style: `height:${CHART.height}px` });
  new ResizeObserver(() => {
    if (frame.clientWidth > 0) refill(frame, memoryChart(process, memory, points, piecePoints, frame.clientWidth));
  }).observe(frame);
  // Where a pool hands out the memory, its pieces say who needs it, and the blocks only who happened to enlarge the pool.
  const held = memory.pieces ?? memory;
  const peak = `peak at ${duration(process.start + held.peak_ns)}, in call ${commas(held.peak_call)}`;
  const counts = memory.pieces
    ? `${counted(held.allocations, held.noun)} (blue) in up to ${byteSize(memory.peak_bytes)} from the driver (grey)`
    : counted(memory.allocations, "allocation");
  const hasStacks = held.stacks_at_peak.length > 0;
  return card(
    capitalized(memory.name),
    h("p", "muted", `${counts}; ${peak}`),
    frame,
    hasStacks && h("h3", {}, "Stacks at the peak"),
    hasStacks && flameGraph(held.stacks_at_peak, held.peak_bytes, held.noun),
    h(
      "div",
      "columns",
      holdersTable("Held at the peak", held.peak_bytes, held.at_peak, held.noun),
      holdersTable("Held at exit or teardown", held.exit_bytes, held.at_exit, held.noun),
      memory.pieces &&
        holdersTable("Taken from the driver at its peak", memory.peak_bytes, memory.at_peak, memory.noun),
    ),
  );
}

/** @returns {View} */
export function memoryView() {
  return processSheet((process) => [
    ...process.stats.memory.map((memory) => memoryCard(process, memory)),
    process.stats.memory.length === 0 && emptyState("No memory", "This process allocated nothing through CUDA."),
  ]);
}
