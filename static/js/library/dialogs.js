// A row's button opens the dialog that its data-dialog names, filled in from the row.

export function offerDialogs(list) {
  list.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-dialog]");
    // After the menu has closed and taken the focus, so that the dialog gives it back there.
    if (button) setTimeout(() => ask(button.dataset, button.closest(".recording").dataset));
  });
}

function ask({ dialog: name, url }, row) {
  const dialog = document.getElementById(name);
  const form = dialog.querySelector("form");
  form.action = url;
  form.querySelector("[role=alert]").hidden = true;
  for (const field of form.querySelectorAll("[data-from]")) {
    field["value" in field ? "value" : "textContent"] = row[field.dataset.from];
  }
  dialog.showModal();
  form.querySelector("input:not([type=hidden])")?.select();
}
