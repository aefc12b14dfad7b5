// Lays the tracks of all processes out as rows, and finds things in them.
import { firstWhere, report } from "./data.js";

/** @import { Curve, Occurrence, Place, Slice, Track } from "./data.js" */

/**
 * @typedef {object} Row
 * @property {"process" | "group" | "track" | "memory"} kind
 * @property {string} label
 * @property {number} process
 * @property {number} top
 * @property {number} height
 * @property {Slice[][]} lanes each in order, without overlaps
 * @property {Track} [track]
 * @property {Curve} [curve]
 *
 * @typedef {{row: Row, lane: number, slice: Slice}} Spot
 * @typedef {{spot: Spot, label: string, isFaulty: boolean}} Mark
 */

export const LANE_HEIGHT = 24;
export const ROW_PADDING = 5;
const MAX_LANES = 8;

/** @param {Slice[]} slices */
function lanesOf(slices) {
  /** @type {Slice[][]} */
  const lanes = [[]];
  for (const slice of slices.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    const free = lanes.find((lane) => lane.length === 0 || endOf(lane[lane.length - 1]) <= slice[0]);
    if (free) free.push(slice);
    else if (lanes.length < MAX_LANES) lanes.push([slice]);
    else lanes[MAX_LANES - 1].push(slice);
  }
  return lanes;
}

/** @param {Slice} slice */
export const endOf = (slice) => slice[0] + slice[1];

/** @param {number | null} only the one process to show, if not all */
export function layOutRows(only) {
  /** @type {Row[]} */
  const rows = [];
  let top = 0;
  report.processes.forEach(({ name, tracks, curves, stats }, process) => {
    if (only !== null && process !== only) return;
    /** @type {(kind: Row["kind"], label: string, height: number, rest?: Partial<Row>) => void} */
    const add = (kind, label, height, rest) => {
      rows.push({ kind, label, process, top, height, lanes: [], ...rest });
      top += height;
    };
    /** @type {(label: string, members: Track[], curve?: Curve) => void} */
    const addGroup = (label, members, curve) => {
      if (members.length > 0 || curve) add("group", label, 30);
      for (const track of members) {
        const lanes = lanesOf(track.slices);
        add("track", track.name, lanes.length * LANE_HEIGHT + 2 * ROW_PADDING, { track, lanes });
      }
      if (curve) add("memory", curve.device < 0 ? "pinned memory" : "memory", 48, { curve });
    };
    add("process", name, 32);
    const onHost = tracks.filter((track) => track.kind !== "stream");
    onHost.sort((a, b) => a.thread - b.thread || a.kind.localeCompare(b.kind));
    const curveOf = (/** @type {number} */ device) => curves.find((curve) => curve.device === device);
    addGroup("Host", onHost, curveOf(-1));
    const streams = tracks.filter((track) => track.kind === "stream");
    streams.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    const devices = new Set([...streams, ...curves.filter(({ device }) => device >= 0)].map(({ device }) => device));
    for (const device of [...devices].sort((a, b) => a - b)) {
      const own = streams.filter((track) => track.device === device);
      if (device < 0) addGroup("Unknown device", own);
      else addGroup(`Device ${device}${stats.gpu_timing ? "" : " (as submitted)"}`, own, curveOf(device));
    }
  });
  return rows;
}

/**
 * Finds the slices that show a call: first on its thread's row, then on its stream's.
 * @param {Row[]} rows
 * @param {number} process
 * @param {number} call
 */
export function spotsOfCall(rows, process, call) {
  /** @type {Spot[]} */
  const spots = [];
  for (const row of rows) {
    if (row.process !== process || call === 0) continue;
    row.lanes.forEach((slices, lane) => {
      const slice = slices.find((each) => each[4] === call);
      if (slice) spots.push({ row, lane, slice });
    });
  }
  return spots;
}

/**
 * Returns marks for the faulty call and its object's history. For a race, it marks only the two accesses.
 * @param {Row[]} rows
 * @param {Occurrence} finding
 * @param {string} rule
 * @returns {Mark[]}
 */
export function marksOf(rows, finding, rule) {
  /** @type {(place: Place, label: string, isFaulty: boolean) => Mark[]} */
  const mark = (place, label, isFaulty) => {
    const spot = spotsOfCall(rows, place.process, place.index).at(-1);
    return spot ? [{ spot, label: `${label}: ${report.strings[spot.slice[2]]}`, isFaulty }] : [];
  };
  const otherEnd = finding.related.find(({ races }) => races);
  if (otherEnd) return [...mark(otherEnd.place, "first access", true), ...mark(finding.place, "racing access", true)];
  const history = finding.related.filter(({ place }) => place.index !== finding.place.index);
  return [...history.flatMap(({ place, verb }) => mark(place, verb, false)), ...mark(finding.place, rule, true)];
}

/**
 * @param {Row} row
 * @param {number} y
 * @param {number} time
 * @param {number} slack how far off the time may be
 * @returns {Spot | undefined}
 */
export function spotAt(row, y, time, slack) {
  const lane = Math.floor((y - row.top - ROW_PADDING) / LANE_HEIGHT);
  const slices = row.lanes[lane] ?? [];
  const next = firstWhere(slices, (slice) => slice[0] > time);
  const slice = [slices[next - 1], slices[next]].find(
    (each) => each && each[0] - slack <= time && time <= endOf(each) + slack,
  );
  return slice && { row, lane, slice };
}

/**
 * The slice next to a spot: `along` its lane, or `across` the lanes and rows at about the same time.
 * @param {Row[]} rows
 * @param {Spot} spot
 * @param {{along?: number, across?: number}} step
 * @returns {Spot | undefined}
 */
export function neighbourOf(rows, { row, lane, slice }, { along = 0, across = 0 }) {
  if (across === 0) {
    const next = row.lanes[lane][row.lanes[lane].indexOf(slice) + along];
    return next && { row, lane, slice: next };
  }
  const lanes = filledLanes(rows);
  const next = lanes[lanes.findIndex((each) => each.row === row && each.lane === lane) + across];
  return next && nearestSpot(next, slice[0]);
}

/** @param {Row[]} rows */
export const filledLanes = (rows) =>
  rows.flatMap((row) => row.lanes.flatMap((slices, lane) => (slices.length > 0 ? [{ row, lane }] : [])));

/**
 * The first slice of a lane that has not ended by a time, or else its last.
 * @param {{row: Row, lane: number}} where
 * @param {number} time
 * @returns {Spot}
 */
export function nearestSpot({ row, lane }, time) {
  const slices = row.lanes[lane];
  return { row, lane, slice: slices[firstWhere(slices, (slice) => endOf(slice) > time)] ?? slices[slices.length - 1] };
}
