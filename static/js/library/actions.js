// A row's buttons post to their data-url, after the dialog that data-dialog names, if any.

import { post } from "../http.js";
import { toast } from "../toast.js";

export function handleActions(list, onChange) {
  list.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-url]");
    if (!button) return;
    const { url, dialog } = button.dataset;
    const row = button.closest(".recording");
    // After the menu has closed and taken the focus, so that the dialog gives it back there.
    if (dialog) setTimeout(() => ask(document.getElementById(dialog), row, url, onChange));
    else post(url).then(onChange, (error) => toast(error.message, "error"));
  });
}

function ask(dialog, row, url, onChange) {
  const form = dialog.querySelector("form");
  const problem = dialog.querySelector(".notice");
  problem.hidden = true;
  fill(form.querySelectorAll("[data-from]"), row);
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await post(url, new FormData(form));
      dialog.close();
      await onChange();
    } catch (error) {
      // Having been told of the other's change, the user may save again to replace it.
      await onChange();
      if (error.status === 409) fill(form.querySelectorAll("[type=hidden]"), row);
      Object.assign(problem, { hidden: false, textContent: error.message });
    }
  };
  dialog.showModal();
  form.querySelector("input")?.select();
}

function fill(fields, row) {
  for (const field of fields) {
    field["value" in field ? "value" : "textContent"] = row.dataset[field.dataset.from];
  }
}
