// The list of wrong time, longest first. Disagreements about boundaries are kept apart.

import { labelName } from "../labels.js";
import { element } from "../timeline/element.js";
import { clock, length } from "../timeline/time.js";
import { KINDS } from "./outcomes.js";

const BATCH = 100;

export class ErrorList {
  #list = document.getElementById("errors");
  #label = document.getElementById("error-label");
  #kind = document.getElementById("error-kind");
  #errors = [];
  #onPick;

  constructor(onPick) {
    this.#onPick = onPick;
    for (const filter of [this.#label, this.#kind]) {
      filter.addEventListener("change", () => this.#draw());
    }
  }

  /** `errors` is null for a system that was not scored. */
  show(errors, labels) {
    this.#errors = errors;
    const chosen = this.#label.value;
    const options = labels.map((label) => new Option(labelName(label), label, false, label === chosen));
    this.#label.replaceChildren(new Option("All labels", ""), ...options);
    this.#draw();
  }

  #draw() {
    const [label, kind] = [this.#label.value, this.#kind.value];
    const ofLabel = (this.#errors ?? []).filter((error) => !label || error.label === label);
    const boundaries = ofLabel.filter((error) => error.isBoundary);
    const others = ofLabel.filter((error) => !error.isBoundary && (!kind || error.kind === kind));
    const shown = kind === "boundary" ? boundaries : others;
    document.getElementById("error-note").textContent =
      kind === "boundary"
        ? "Up to a second, beside time on which both agree."
        : `Longest first.${boundaries.length ? ` Kept apart: ${boundaries.length} at boundaries.` : ""}`;
    document.getElementById("error-count").textContent = this.#errors ? shown.length : "";
    this.#list.replaceChildren();
    if (shown.length) this.#append(shown);
    else this.#list.append(element("li", { class: "empty" }, this.#errors ? "No errors." : "Not scored."));
  }

  #append(errors) {
    const rows = errors.slice(0, BATCH).map((error) => this.#row(error));
    this.#list.append(...rows);
    if (errors.length > BATCH) this.#list.append(this.#more(errors.slice(BATCH)));
    return rows;
  }

  #more(rest) {
    const onclick = () => {
      row.remove();
      this.#append(rest)[0].firstChild.focus();
    };
    const row = element("li", {}, element("button", { class: "button quiet", onclick }, "Show more"));
    return row;
  }

  #row(error) {
    const onclick = () => {
      this.#list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      button.setAttribute("aria-current", "true");
      this.#onPick(error);
    };
    const button = element(
      "button",
      { class: "report-error", onclick },
      element("span", { class: `report-key ${error.kind}` }),
      element("span", { class: "truncate" }, `${KINDS[error.kind].name}: ${labelName(error.label)}`),
      element("span", { class: "number" }, clock(error.start, 1)),
      element("span", { class: "help" }, `${length(error.end - error.start)}${error.isBoundary ? ", at a boundary" : ""}`),
    );
    return element("li", {}, button);
  }
}
