// The tables of `cuvet stats`.
import { processSheet } from "./controls.js";
import { card, h, tile } from "./dom.js";
import { byteSize, commas, counted, duration, percent } from "./format.js";
import { siteLabel } from "./memory.js";
import { sortableTable } from "./table.js";

/** @import { Stats, View } from "./data.js" */

/**
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => number} value
 */
const sumOf = (rows, value) => rows.reduce((sum, row) => sum + value(row), 0);

/** @param {Stats} stats */
function headlineTiles(stats) {
  const idle = sumOf(stats.devices, (device) => device.idle_ns ?? 0);
  const busy = sumOf(stats.devices, (device) => device.busy_ns ?? 0);
  const copies = sumOf(stats.copies, (row) => row.copies);
  const fullest = stats.memory.filter(({ device }) => device !== null).sort((a, b) => b.peak_bytes - a.peak_bytes)[0];
  return h(
    "div",
    "tiles",
    tile("Run", duration(stats.duration_ns), "up to the last call"),
    tile("In CUDA calls", duration(stats.time_ns), counted(stats.calls, "call")),
    tile(
      "Kernel launches",
      commas(sumOf(stats.kernels, (row) => row.launches)),
      counted(stats.kernels.length, "kernel"),
    ),
    tile(
      "Copied",
      byteSize(sumOf(stats.copies, (row) => row.bytes)),
      copies === 1 ? "1 copy" : `${commas(copies)} copies`,
    ),
    fullest && tile("Peak memory", byteSize(fullest.peak_bytes), `on device ${fullest.device}`),
    stats.gpu_timing && tile("GPU idle", percent(idle / (idle + busy)), `${duration(idle)} between its work`),
  );
}

/** @param {Stats} stats */
function functionsTable({ functions }) {
  return sortableTable(
    functions,
    [
      { title: "Function", value: (row) => row.function },
      { title: "Calls", value: (row) => row.calls, unit: commas },
      { title: "Failed", value: (row) => row.failed || null, unit: commas },
      { title: "Mean", value: (row) => row.time_ns && row.time_ns / row.calls, unit: duration },
      { title: "Longest", value: (row) => row.longest_ns, unit: duration },
      { title: "Time", value: (row) => row.time_ns, unit: duration, bar: true },
    ],
    "No call was recorded.",
  );
}

/** @param {Stats} stats */
function kernelsTable({ kernels, gpu_timing: isTimed }) {
  /** @type {import("./table.js").Column<Stats["kernels"][0]>[]} */
  const onGpu = [
    { title: "Mean on GPU", value: (row) => row.gpu_ns && row.gpu_ns / Math.max(row.launches, 1), unit: duration },
    { title: "On GPU", value: (row) => row.gpu_ns, unit: duration, bar: true },
  ];
  return sortableTable(
    kernels,
    [
      { title: "Kernel", value: (row) => row.kernel },
      { title: "Launches", value: (row) => row.launches, unit: commas },
      { title: "To submit", value: (row) => row.time_ns, unit: duration, bar: !isTimed },
      ...(isTimed ? onGpu : []),
    ],
    "No kernel was launched.",
  );
}

/** @param {Stats} stats */
function copiesTable({ copies }) {
  return sortableTable(
    copies,
    [
      { title: "Direction", value: (row) => row.direction },
      { title: "Copies", value: (row) => row.copies, unit: commas },
      { title: "In calls", value: (row) => row.time_ns, unit: duration },
      { title: "Pageable", value: (row) => row.pageable_bytes || null, unit: byteSize },
      { title: "Size", value: (row) => row.bytes, unit: byteSize, bar: true },
    ],
    "Nothing was copied.",
  );
}

/** @param {Stats} stats */
function peaksTable({ memory }) {
  return sortableTable(
    memory,
    [
      { title: "Where", value: (row) => row.name },
      { title: "Allocations", value: (row) => row.allocations, unit: commas },
      { title: "At exit", value: (row) => row.exit_bytes, unit: byteSize },
      { title: "Peak", value: (row) => row.peak_bytes, unit: byteSize, bar: true },
    ],
    "Nothing was allocated.",
  );
}

/** @param {Stats} stats */
function devicesTable({ devices }) {
  return sortableTable(
    devices.filter((row) => row.busy_ns !== null),
    [
      { title: "Device", value: (row) => `${row.device}: ${row.name}` },
      { title: "Busy", value: (row) => row.busy_ns, unit: duration },
      { title: "Idle between its first and last work", value: (row) => row.idle_ns, unit: duration },
    ],
    "No work ran on a GPU.",
  );
}

/** @param {Stats} stats */
function rangesTable({ ranges }) {
  return sortableTable(
    ranges,
    [
      { title: "Range", value: (row) => row.range },
      { title: "Count", value: (row) => row.count, unit: commas },
      { title: "Time", value: (row) => row.time_ns, unit: duration, bar: true },
    ],
    "",
  );
}

/** @param {Stats} stats */
function contextsTable({ contexts }) {
  return sortableTable(
    contexts,
    [
      { title: "Context", value: (row) => `${row.context}${row.primary ? " (primary)" : ""}` },
      { title: "Device", value: (row) => row.device },
      {
        title: "Opened by",
        value: (row) => row.opened_by?.position ?? "",
        cell: (row) => (row.opened_by ? siteLabel(row.opened_by) : h("span", "muted", "no recorded call")),
      },
      { title: "At exit", value: (row) => (row.alive ? "open" : "closed") },
      { title: "Launches and copies", value: (row) => row.work, unit: commas },
    ],
    "No context was opened.",
  );
}

/** @returns {View} */
export function statsView() {
  return processSheet(({ stats }) => {
    const leftOut = stats.contexts_left_out > 0 && h("p", "muted", `and ${commas(stats.contexts_left_out)} more`);
    return [
      headlineTiles(stats),
      card("Calls by function", functionsTable(stats)),
      card("Kernels", kernelsTable(stats)),
      stats.gpu_timing && card("GPU time", devicesTable(stats)),
      h("div", "columns", card("Copies", copiesTable(stats)), card("Memory", peaksTable(stats))),
      stats.ranges.length > 0 && card("NVTX ranges", rangesTable(stats)),
      card("Contexts", contextsTable(stats), leftOut),
    ];
  });
}
