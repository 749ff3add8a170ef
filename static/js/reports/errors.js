// The list of misses and false alarms.

import { labelName } from "../labels.js";
import { element } from "../timeline/element.js";
import { clock, length } from "../timeline/time.js";
import { explain, KINDS } from "./outcomes.js";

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

  show(outcomes, labels) {
    this.#errors = outcomes.filter((outcome) => outcome.kind !== "hit");
    const chosen = this.#label.value;
    const options = labels.map((label) => new Option(labelName(label), label, false, label === chosen));
    this.#label.replaceChildren(new Option("All labels", ""), ...options);
    this.#draw();
  }

  #draw() {
    const [label, kind] = [this.#label.value, this.#kind.value];
    const shown = this.#errors.filter(
      (error) => (!label || error.label === label) && (!kind || error.kind === kind),
    );
    document.getElementById("error-count").textContent = shown.length;
    this.#list.replaceChildren();
    if (shown.length) this.#append(shown);
    else this.#list.append(element("li", { class: "empty" }, "No errors."));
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
      element("span", { class: "help" }, `${length(error.end - error.start)}, ${explain(error)}`),
    );
    return element("li", {}, button);
  }
}
