// A slider for each label. More sensitive means a lower threshold on the stored scores.

import { labelColour, labelName } from "../labels.js";
import { groupBy } from "../lists.js";
import { element } from "../timeline/element.js";
import { refill } from "./fields.js";

export function offerSensitivity({ store, root }) {
  const reset = root.querySelector("#reset-thresholds");
  reset.addEventListener("click", () =>
    store.change("reset-thresholds", {}, (result) => result.thresholds),
  );
  store.watch(({ thresholds, events }) => {
    const found = groupBy(events, ({ label }) => label);
    const rows = thresholds.map((threshold) =>
      slider(store, threshold, found.get(threshold.label)?.length ?? 0),
    );
    refill(root.querySelector("#sliders"), rows);
    reset.disabled = thresholds.every(({ value, initial }) => value === initial);
  });
}

function slider(store, { label, value, initial }, count) {
  const threshold = () => (100 - input.value) / 100;
  const caption = element("span", { class: "number muted small" });
  const describe = (level) => {
    caption.textContent = `threshold ${level.toFixed(2)}`;
    caption.title = `The detector's own is ${initial.toFixed(2)}`;
  };
  const input = element("input", {
    type: "range",
    min: 1,
    max: 99,
    value: Math.round(100 - value * 100),
    "aria-label": `Sensitivity to ${labelName(label)}`,
    "data-focus": label,
    oninput: () => describe(threshold()),
    onchange: () =>
      store.change("set-threshold", { label, threshold: threshold() }, ({ thresholds }) =>
        thresholds.find((other) => other.label === label),
      ),
  });
  describe(value);
  return element(
    "li",
    { class: "slider", style: { "--colour": labelColour(label) } },
    element("span", { class: "swatch" }, element("span", { class: "truncate" }, labelName(label))),
    input,
    caption,
    element("span", { class: "number small" }, count === 1 ? "1 event" : `${count} events`),
  );
}
