// Builds elements. Strings only ever become text nodes, so the program's own text cannot be taken for markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string | number>} attributes a string is the class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return filled(
    document.createElement(tag),
    typeof attributes === "string" ? { class: attributes } : attributes,
    children,
  );
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

/**
 * @param {string} text
 * @param {string} title
 * @param {() => void} action
 */
export function button(text, title, action) {
  const element = h("button", { type: "button", class: "button", title }, text);
  element.addEventListener("click", action);
  return element;
}

/**
 * Shows text between backquotes as code. A backquote inside a word comes from the user's program, and is kept.
 * @param {string} text
 */
export const withCode = (text) =>
  text.split(/(?<=^|[\s(])`(.*?)`(?=$|[\s,.:;)])/).map((part, i) => (i % 2 ? h("code", {}, part) : part));

/**
 * Shows "file:line" with its directories shortened, and the full path in a tooltip.
 * @param {string} position
 */
export function positionLabel(position) {
  const parts = position.split("/");
  return h(
    "span",
    { class: "position", title: position },
    parts.length > 3 ? `…/${parts.slice(-2).join("/")}` : position,
  );
}

/**
 * @param {string} title
 * @param {Child[]} paragraphs
 */
export const emptyState = (title, ...paragraphs) =>
  h("div", "empty", h("strong", {}, title), ...paragraphs.map((each) => each && h("p", {}, each)));

/**
 * @param {string} title
 * @param {Child[]} children
 */
export const card = (title, ...children) => h("section", "card", h("h2", {}, title), ...children);

/**
 * @param {string} label
 * @param {string} value
 * @param {string} remark
 */
export const tile = (label, value, remark) =>
  h("div", "tile", h("span", {}, label), h("strong", {}, value), h("span", {}, remark));
