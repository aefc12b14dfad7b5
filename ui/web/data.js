// What ui/render/page.cpp puts into the page. Times are nanoseconds from the start of the run.

/**
 * @typedef {object} Place A call with its stack.
 * @property {number} process
 * @property {number} index 0 if the call itself is not in the trace
 * @property {number} thread
 * @property {number} time
 * @property {string} call
 * @property {string} result
 * @property {number[]} stack indexes into the report's frames, innermost first
 * @property {number | null} location the user's own frame in the stack
 * @property {{first: number, line: number, lines: string[]}} source
 *
 * @typedef {{about: string, verb: string, place: Place, races: boolean}} Related
 *
 * @typedef {object} Occurrence A finding as a whole, or those of its repeats that are alike.
 * @property {string} message
 * @property {string} help
 * @property {number} count
 * @property {number} time_ns
 * @property {[from: number, to: number][]} periods in which a slow pattern went on
 * @property {string} library the one that made the call, if any
 * @property {string} processes
 * @property {string[]} details
 * @property {Place} place
 * @property {Related[]} related
 *
 * @typedef {object} Identity
 * @property {string} id
 * @property {string} rule
 * @property {"error" | "warning" | "note"} severity
 * @property {number[]} in_processes
 * @property {Occurrence[]} repeats empty unless they differ
 * @property {number} repeats_left_out
 *
 * @typedef {Occurrence & Identity} Finding
 *
 * @typedef {[name: number, position: number, owner: number, isOwn: boolean]} Frame
 * @typedef {[start: number, length: number, name: number, category: number, call: number]} Slice
 * @typedef {[index: number, time: number, length: number | null, thread: number, name: number, args: number,
 *   result: number, failed: number, stream: number, position: number, repeats: number, calledAs: number,
 *   callers: number]} CallRow
 *
 * @typedef {object} Track
 * @property {"thread" | "ranges" | "stream"} kind
 * @property {string} name
 * @property {number} thread
 * @property {number} device
 * @property {Slice[]} slices
 * @property {[from: number, to: number][]} detail the times that `slices` covers, if the run is summarized
 * @property {string} busy for each bin, "0" if empty, and up to 40 characters further if full
 * @property {string} categories for each bin, the digit of the category that took longest
 *
 * @typedef {{device: number, points: [time: number, bytes: number][]}} Curve
 * @typedef {{call: string | null, position: string | null, function: string | null, owner: string | null}} Site
 * @typedef {{site: Site, bytes: number, blocks: number}} Holder
 *
 * @typedef {{depth: number, function: string, position: string, own: boolean, bytes: number, count: number}} FlameBox
 * @typedef {MemoryUse & {device: number | null, name: string, pieces: MemoryUse | null}} MemoryStats
 *
 * @typedef {object} MemoryUse Of a device's blocks, or of the pieces in them.
 * @property {string} noun
 * @property {number} allocations
 * @property {number} peak_bytes
 * @property {number} peak_call
 * @property {number} peak_ns
 * @property {number} exit_bytes
 * @property {Holder[]} at_peak
 * @property {Holder[]} at_exit
 * @property {FlameBox[]} stacks_at_peak
 *
 * @typedef {object} Stats As in `cuvet stats --format json`.
 * @property {number} calls
 * @property {number} duration_ns
 * @property {number} time_ns
 * @property {boolean} gpu_timing
 * @property {{function: string, calls: number, failed: number, time_ns: number | null,
 *   longest_ns: number | null}[]} functions
 * @property {{kernel: string, launches: number, time_ns: number, gpu_ns: number | null}[]} kernels
 * @property {{direction: string, copies: number, bytes: number, pageable_bytes: number, time_ns: number}[]} copies
 * @property {{device: number, name: string, busy_ns: number | null, idle_ns: number | null}[]} devices
 * @property {{range: string, count: number, time_ns: number}[]} ranges
 * @property {MemoryStats[]} memory
 * @property {{context: string, device: number | null, primary: boolean, opened_by: Site | null, alive: boolean,
 *   work: number}[]} contexts
 * @property {number} contexts_left_out
 *
 * @typedef {object} Process
 * @property {string} name
 * @property {string} command
 * @property {Stats} stats
 * @property {number} start
 * @property {number} first_call a program may take long to reach it
 * @property {number} bin_width
 * @property {Track[]} tracks
 * @property {Curve[]} curves
 * @property {Curve[]} piece_curves
 * @property {CallRow[]} calls
 * @property {"all" | "timed" | "some"} calls_kept
 *
 * @typedef {object} Report
 * @property {{errors: number, warnings: number, notes: number, suppressed: number, calls: number, complete: boolean,
 *   simulated: boolean, split: boolean, coverage: string, findings_left_out: number, remarks: string[]}} summary
 * @property {number} duration
 * @property {Finding[]} findings
 * @property {Process[]} processes
 * @property {Frame[]} frames
 * @property {number[][]} callers lists of frames, for the table of calls
 * @property {string[]} strings
 * @property {string[]} categories
 *
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} show makes it agree with the state
 * @property {(key: string) => boolean} [press] says whether it used the key
 */

/** @type {Report} */
export const report = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {Place} place */
export function positionOf(place) {
  return place.location === null ? "" : report.strings[report.frames[place.stack[place.location]][1]];
}

/**
 * The finding itself if its repeats are all alike, and otherwise those repeats.
 * @param {Finding} finding
 */
export const occurrencesOf = (finding) => (finding.repeats.length > 0 ? finding.repeats : [finding]);

/**
 * Returns undefined if the report does not hold that call.
 * @param {number} process
 * @param {number} index
 */
export function callAt(process, index) {
  const { calls } = report.processes[process];
  const call = calls[firstWhere(calls, (row) => row[0] >= index)];
  return call?.[0] === index ? call : undefined;
}

/** @type {Map<number, number>[]} */
const kernelsByCall = [];

/**
 * The string that names a launch's kernel with its functor, as the timeline and the statistics do.
 * @param {number} process
 * @param {number} index
 */
export function kernelOf(process, index) {
  kernelsByCall[process] ??= new Map(
    report.processes[process].tracks
      .flatMap(({ kind, slices }) => (kind === "stream" ? slices : []))
      .filter(([, , , category]) => report.categories[category] === "kernel")
      .map(([, , name, , call]) => [call, name]),
  );
  return kernelsByCall[process].get(index);
}

/**
 * Binary search for the index of the first item for which `isPast` is true. It must be true for all later items too.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} isPast
 */
export function firstWhere(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}
