// What a search matches. A number matches only as a whole, so that M12 does not find M120.

// A number after one of these words, or before one of these units, forms a single term with it.
const NOUN = "rank|process|device|call|parameter|suspect";
const UNIT = "[KMGT]iB|B|[nµm]?s|times?";
const TERM = new RegExp(`(?:${NOUN})\\s+\\d[\\d,]*(?!\\S)|\\d[\\d,.]*\\s+(?:${UNIT})(?!\\S)|\\S+`, "gi");

/** @param {string} term */
function patternOf(term) {
  const literal = term
    .replace(/^…/, "") // The page shortens paths with this.
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/\s+/g, "\\s+");
  // The start of an address is worth finding.
  if (/^0x/i.test(term)) return new RegExp(literal, "i");
  const withAnyCommas = literal.replace(/(?<=\d),?(?=(\d{3})+(?!\d))/g, ",?").replaceAll(",?,?", ",?");
  const start = /^\d/.test(term) ? "(?<![\\w.]|\\d,)" : /^[a-z]{1,3}\d+$/i.test(term) ? "\\b" : "";
  const end = /\d$/.test(term) ? "(?!\\d|,\\d{3}(?!\\d)|\\.\\d)" : "";
  return new RegExp(start + withAnyCommas + end, "i");
}

/**
 * A text matches a search if it matches every one of these.
 * @param {string} search
 */
export const termsOf = (search) => (search.match(TERM) ?? []).map(patternOf);

/**
 * All that an element prints, apart from its labels and buttons, and the full forms in its tooltips.
 * @param {Element} element
 * @returns {string}
 */
export function printedText(element) {
  if (element.matches(".button, dt, h3")) return "";
  const parts = [...element.childNodes].map((node) => (node instanceof Element ? printedText(node) : node.textContent));
  // Inside a line of text an element adds no space, and elsewhere it stands apart from its neighbours.
  if (element.matches("code, .line > span")) return parts.join("");
  return ` ${parts.join("")} ${element.hasAttribute("title") ? `${element.getAttribute("title")} ` : ""}`;
}
