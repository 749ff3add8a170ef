// The picker of recordings: those that are ticked stay listed, whatever is searched for next.

document.addEventListener("htmx:beforeSwap", ({ detail: { target } }) => {
  if (!target.matches(".picker-found")) return;
  const chosen = target.closest(".picker").querySelector(".picker-chosen");
  for (const box of chosen.querySelectorAll("input:not(:checked)")) box.closest("label").remove();
  for (const box of target.querySelectorAll("[data-recording]:checked")) {
    chosen.append(box.closest("label"));
  }
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const picker = target.closest(".picker");
  if (!picker) return;
  const listed = new Set();
  for (const box of picker.querySelectorAll("[data-recording]")) {
    if (listed.has(box.value)) box.closest("label").remove();
    listed.add(box.value);
  }
  showAll(picker);
  // The box for all matches has gone with the earlier search.
  picker.dispatchEvent(new Event("change", { bubbles: true }));
});

/** While all matches are chosen, the boxes of single ones would mislead. */
function showAll(picker) {
  const all = picker.querySelector("[data-all]")?.checked ?? false;
  picker.classList.toggle("picker-all", all);
}

document.addEventListener("change", ({ target }) => {
  if (target.matches(".picker [data-all]")) showAll(target.closest(".picker"));
});
addEventListener("pageshow", () => document.querySelectorAll(".picker").forEach(showAll));

// All titles share one field, since a request may have only a thousand.
document.addEventListener("formdata", ({ target, formData }) => {
  const boxes = [...target.querySelectorAll(".picker [data-recording]:checked")];
  const lines = boxes.map((box) => `${box.value} ${box.dataset.recording}`);
  if (boxes.length) formData.set(`${boxes[0].name}-titles`, lines.join("\n"));
});

document.addEventListener("keydown", (event) => {
  const searching = event.target.matches(".picker [type=search]");
  if (searching && event.key === "Enter") event.preventDefault();
});
