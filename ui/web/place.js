// The source lines and the stack of a call.
import { report } from "./data.js";
import { h, positionLabel } from "./dom.js";
import { counted } from "./format.js";

/** @import { Place } from "./data.js" */

const KEYWORDS =
  "auto|bool|break|char|class|const|constexpr|def|del|double|elif|else|float|for|from|if|import|in|int|new|not|" +
  "nullptr|return|static|struct|unsigned|void|while|with|None|True|False|true|false";
const TOKEN = new RegExp(`(// .*|# .*)|("(?:[^"\\\\]|\\\\.)*")|\\b(\\d[\\w.]*)|\\b(${KEYWORDS})\\b`, "g");
const TOKEN_CLASSES = ["comment", "string", "literal", "keyword"];

/** @param {string} line of C++ or Python */
function highlighted(line) {
  const parts = [];
  let done = 0;
  for (const match of line.matchAll(TOKEN)) {
    parts.push(line.slice(done, match.index), h("span", TOKEN_CLASSES[match.slice(1).findIndex(Boolean)], match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, line.slice(done)];
}

/** @param {Place} place */
export function sourceBlock(place) {
  if (place.location === null) return null;
  const [name, position] = report.frames[place.stack[place.location]];
  const { first, line, lines } = place.source;
  const rows = lines.map((text, i) =>
    h("div", first + i === line ? "line hit" : "line", h("b", {}, String(first + i)), ...highlighted(text)),
  );
  return h(
    "figure",
    "source",
    h("figcaption", {}, positionLabel(report.strings[position]), h("span", "muted", ` in ${report.strings[name]}`)),
    rows.length > 0 && h("pre", { tabindex: 0 }, h("div", {}, ...rows)),
  );
}

/**
 * Consecutive frames outside the user's code are collapsed, unless that would hide the whole stack.
 * @param {Pick<Place, "stack" | "location">} place
 */
export function stackList(place) {
  const frames = place.stack.map((id) => report.frames[id]);
  if (frames.length === 0) return h("p", "muted", "No stack was recorded for this call.");
  const rows = frames.map(([name, position, owner, isOwn], i) =>
    h(
      "div",
      `frame${isOwn ? " own" : ""}${i === place.location ? " located" : ""}`,
      h("span", { class: "function", title: report.strings[name] }, report.strings[name]),
      report.strings[owner] && h("span", "owner", report.strings[owner]),
      positionLabel(report.strings[position]),
    ),
  );
  const list = h("div", "stack");
  const isShown = frames.map((frame, i) => frame[3] || i === place.location || place.location === null);
  for (let from = 0, to = 1; from < rows.length; from = to++) {
    while (to < rows.length && !isShown[from] && !isShown[to]) ++to;
    if (to - from === 1) {
      list.append(rows[from]);
      continue;
    }
    const owners = [...new Set(frames.slice(from, to).map((frame) => report.strings[frame[2]]))].filter(Boolean);
    const summary = counted(to - from, "frame") + (owners.length ? ` in ${owners.join(", ")}` : "");
    list.append(h("details", {}, h("summary", {}, summary), ...rows.slice(from, to)));
  }
  return list;
}
