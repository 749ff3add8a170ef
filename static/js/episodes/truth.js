// The dialog that saves the corrected timeline as ground truth.

import { post } from "../http.js";
import { labelName } from "../labels.js";
import { element } from "../timeline/element.js";
import { toast } from "../toast.js";
import { readSpan, writeSpan } from "./fields.js";
import { labelsOf } from "./lanes.js";
import { formData } from "./store.js";

export function offerTruth({ store, root, url }) {
  const dialog = root.querySelector("#truth-dialog");
  const form = dialog.querySelector("form");
  const problem = form.querySelector("[role=alert]");

  root.querySelector("[data-opens=truth-dialog]").addEventListener("click", () => {
    const boxes = labelsOf(store.result)
      .filter((label) => label !== "silence")
      .map(checkbox);
    form.querySelector("#truth-labels").replaceChildren(...boxes);
    writeSpan(form, { start: 0, end: store.result.duration });
    form.elements.own_labels.value = "";
    problem.hidden = true;
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const span = readSpan(form);
    if (!span) return;
    const body = formData({
      ...span,
      own_labels: form.elements.own_labels.value,
      version: form.dataset.version,
      revision: store.result.revision,
    });
    for (const box of form.querySelectorAll("[name=labels]:checked"))
      body.append("labels", box.value);
    try {
      form.dataset.version = (await post(`${url}truth`, body)).version;
    } catch (error) {
      Object.assign(problem, { hidden: false, textContent: error.message });
      return store.poll();
    }
    dialog.close();
    root.querySelectorAll("[data-needs-truth]").forEach((part) => (part.hidden = false));
    toast("Saved as ground truth.", "success");
  });
}

function checkbox(label) {
  const box = element("input", { type: "checkbox", name: "labels", value: label, checked: true });
  return element(
    "label",
    { class: "check" },
    box,
    element("span", { class: "truncate" }, labelName(label)),
  );
}
