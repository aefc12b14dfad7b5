// The controls that several views share. Each changes the state, and has a `show` that makes it agree with the state.
import { report } from "./data.js";
import { h, refill } from "./dom.js";
import { go, shownProcess, state } from "./state.js";

/** @import { Process, View } from "./data.js" */
/** @import { Child } from "./dom.js" */

/**
 * @param {string} label
 * @param {"search" | "calls"} key
 * @param {(text: string) => void} search
 */
export function searchBox(label, key, search) {
  const element = h("input", { type: "search", placeholder: label, "aria-label": label, spellcheck: "false" });
  element.addEventListener("input", () => search(element.value));
  // Browsers differ in whether Esc empties the box, and in whether they then report that.
  element.addEventListener("keydown", (event) => event.key === "Escape" && search(""));
  return {
    element,
    show() {
      if (element.value !== state[key]) element.value = state[key];
    },
  };
}

/** A menu of the processes, which is hidden if there is only one. */
export function processPicker({ allowsAll = false } = {}) {
  const element = h(
    "select",
    { "aria-label": "Process" },
    allowsAll && h("option", { value: "" }, "All processes"),
    ...report.processes.map(({ name, command }, value) => h("option", { value }, `${name}: ${command.slice(0, 60)}`)),
  );
  element.hidden = report.processes.length < 2;
  element.addEventListener("change", () => go({ process: element.value === "" ? null : Number(element.value) }));
  return { element, show: () => void (element.value = String(allowsAll ? (state.process ?? "") : shownProcess())) };
}

/**
 * A view that has cards about one process.
 * @param {(process: Process) => Child[]} cardsOf
 * @returns {View}
 */
export function processSheet(cardsOf) {
  const cards = h("div", "cards");
  const picker = processPicker();
  let filledFor = -1;
  return {
    element: h("div", "sheet", picker.element, cards),
    show() {
      picker.show();
      if (filledFor === shownProcess()) return;
      filledFor = shownProcess();
      refill(cards, ...cardsOf(report.processes[filledFor]));
    },
  };
}
