// Formats numbers, sizes and times for display.

/** @param {number} value */
export const commas = (value) => value.toLocaleString("en-US");

/** @param {number} value */
const threeDigits = (value) => String(Number(value.toPrecision(3)));

/** @type {[number, string][]} */
const TIME_UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

/** @param {number} nanoseconds */
const timeUnitOf = (nanoseconds) => TIME_UNITS.find(([size]) => nanoseconds >= size * 0.9995) ?? TIME_UNITS[3];

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  const [size, unit] = timeUnitOf(nanoseconds);
  return `${threeDigits(nanoseconds / size)} ${unit}`;
}

/**
 * Formats a point in time with enough digits to distinguish it from one that is `step` away.
 * @param {number} time
 * @param {number} step
 */
export function moment(time, step) {
  if (time === 0) return "0";
  const [size, unit] = timeUnitOf(time);
  return `${(time / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${unit}`;
}

/** @param {number} bytes */
export function byteSize(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; bytes >= (unit === 0 ? 1024 : 1000) && unit + 1 < units.length; ++unit) bytes /= 1024;
  return `${unit === 0 ? bytes : threeDigits(bytes)} ${units[unit]}`;
}

/** @param {number} share */
export const percent = (share) => `${(100 * (share || 0)).toFixed(1)}%`;

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

/**
 * Returns about `count` round-numbered times between `from` and `to`, for the ticks of an axis.
 * @param {number} from
 * @param {number} to
 * @param {number} count
 */
export function timeTicks(from, to, count) {
  const rough = Math.max((to - from) / Math.max(count, 1), 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const ticks = [];
  for (let time = Math.ceil(Math.max(from, 0) / step) * step; time <= to && ticks.length <= count; time += step) {
    ticks.push({ time, label: moment(time, step) });
  }
  return ticks;
}
