// A flame graph of the stacks that hold memory. Callers are on top, and a box is as wide as the bytes under it.
import { h, refill } from "./dom.js";
import { byteSize, counted } from "./format.js";

/** @import { FlameBox } from "./data.js" */

const FLAME_ROW = 22;

/**
 * @param {FlameBox[]} boxes each comes just before those that it called
 * @param {number} total
 * @param {string} noun what the boxes count
 */
export function flameGraph(boxes, total, noun) {
  /** @type {number[]} where the next box of each row begins, in bytes */
  const next = [0];
  const placed = boxes.map((box) => {
    const start = next[box.depth] ?? 0;
    next[box.depth] = start + box.bytes;
    next[box.depth + 1] = start;
    return { box, start };
  });
  const rows = 2 + Math.max(...boxes.map(({ depth }) => depth));
  const graph = h("div", { class: "flame", style: `height:${rows * FLAME_ROW}px` });
  const all = { box: { depth: -1, function: "all", position: "", own: false, bytes: total, count: 0 }, start: 0 };

  /** @param {{box: FlameBox, start: number}} focus the box that fills the width */
  function zoom(focus) {
    const [from, to] = [focus.start, focus.start + focus.box.bytes];
    const percent = (/** @type {number} */ bytes) => `${(100 * bytes) / (to - from)}%`;
    const shown = [all, ...placed].filter(({ box, start }) => start < to && start + box.bytes > from);
    const buttons = shown.map((each) => {
      const { box, start } = each;
      const [left, right] = [Math.max(start, from), Math.min(start + box.bytes, to)];
      const name = [box.position.split("/").pop(), box.function].filter(Boolean).join(" ");
      const amount = box.count ? `${byteSize(box.bytes)} in ${counted(box.count, noun)}` : byteSize(box.bytes);
      const place = `left:${percent(left - from)};width:${percent(right - left)};top:${(box.depth + 1) * FLAME_ROW}px`;
      const title = `${box.position} ${box.function}\n${amount}`.trim();
      const button = h("button", { type: "button", class: box.own ? "own" : "", style: place, title });
      button.append(`${name} · ${byteSize(box.bytes)}`);
      button.addEventListener("click", () => zoom(each));
      return button;
    });
    refill(graph, ...buttons);
  }
  zoom(all);
  return graph;
}
