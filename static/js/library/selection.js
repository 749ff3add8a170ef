// Ticked recordings, or all that the filters match. They outlast the list's refreshes, but not
// a change of filter, so that nothing is acted on unseen.

const bar = document.getElementById("selection");
const everything = document.getElementById("select-all");
const boxes = () => [...document.querySelectorAll("[data-selects]")];
const matching = () => Number(document.getElementById("recordings").dataset.count);
const ticked = new Set();
// How many matched when all were chosen. The server refuses if that is no longer so.
let all = 0;

function show() {
  const listed = new Set(boxes().map((box) => box.value));
  if (all !== matching()) all = 0;
  for (const id of ticked) if (!listed.has(id)) ticked.delete(id);
  for (const box of boxes()) box.checked = all > 0 || ticked.has(box.value);
  const count = all || ticked.size;
  bar.hidden = !count;
  everything.hidden = count === matching();
  everything.textContent = `Select all ${matching().toLocaleString("en")}`;
  for (const text of document.querySelectorAll("[data-selected]")) {
    text.textContent = `${count.toLocaleString("en")} recording${count === 1 ? "" : "s"}`;
  }
}

function clear() {
  ticked.clear();
  all = 0;
  show();
}

function tick({ target, shiftKey }) {
  if (!target.matches("[data-selects]")) return;
  const every = boxes();
  const last = every.findIndex((box) => box.value === [...ticked].at(-1));
  const ends = [shiftKey && last >= 0 ? last : every.indexOf(target), every.indexOf(target)];
  all = 0;
  for (const box of every.slice(Math.min(...ends), Math.max(...ends) + 1)) {
    if (target.checked) ticked.add(box.value);
    else ticked.delete(box.value);
  }
  show();
}

function addTo(formData, filters) {
  if (!all) return ticked.forEach((id) => formData.append("recordings", id));
  formData.append("all", all);
  formData.append("filters", new URLSearchParams(new FormData(filters)));
}

export function offerSelection(list, filters) {
  list.addEventListener("click", tick);
  list.addEventListener("htmx:afterSwap", show);
  filters.addEventListener("input", clear);
  document.getElementById("select-none").addEventListener("click", clear);
  everything.addEventListener("click", () => {
    boxes().forEach((box) => ticked.add(box.value));
    all = matching();
    show();
  });
  for (const form of document.querySelectorAll("form[data-of-selection]")) {
    form.addEventListener("formdata", ({ formData }) => addTo(formData, filters));
    form.addEventListener("saved", clear);
  }
}
