// Ticked recordings, on this page or others. They outlast the list's refreshes, but not a change
// of filter, and one that arrives later is never among them, so that nothing is acted on unseen.

const bar = document.getElementById("selection");
const everything = document.getElementById("select-all");
const boxes = () => [...document.querySelectorAll("[data-selects]")];
const ticked = new Set();
// Where a run that is ticked with Shift starts.
let anchor;

/** The ids of all that the filters matched when the list was drawn. */
function matching() {
  const runs = document.getElementById("recordings").dataset.matching.matchAll(/(\d+)-(\d+)/g);
  const ids = new Set();
  for (const [, first, last] of runs) for (let id = +first; id <= +last; id++) ids.add(`${id}`);
  return ids;
}

function show() {
  const listed = matching();
  for (const id of ticked) if (!listed.has(id)) ticked.delete(id);
  for (const box of boxes()) box.checked = ticked.has(box.value);
  const count = ticked.size;
  bar.hidden = !count;
  everything.hidden = count === listed.size;
  everything.textContent = `Select all ${listed.size.toLocaleString("en")}`;
  for (const text of document.querySelectorAll("[data-selected]")) {
    text.textContent = `${count.toLocaleString("en")} recording${count === 1 ? "" : "s"}`;
  }
}

function clear() {
  ticked.clear();
  anchor = undefined;
  show();
}

function tick({ target, shiftKey }) {
  if (!target.matches("[data-selects]")) return;
  const every = boxes();
  const last = every.findIndex((box) => box.value === anchor);
  anchor = target.value;
  const ends = [shiftKey && last >= 0 ? last : every.indexOf(target), every.indexOf(target)];
  for (const box of every.slice(Math.min(...ends), Math.max(...ends) + 1)) {
    if (target.checked) ticked.add(box.value);
    else ticked.delete(box.value);
  }
  show();
}

export function offerSelection(list, filters) {
  list.addEventListener("click", tick);
  list.addEventListener("htmx:afterSwap", show);
  filters.addEventListener("input", clear);
  document.getElementById("select-none").addEventListener("click", clear);
  everything.addEventListener("click", () => {
    matching().forEach((id) => ticked.add(id));
    show();
  });
  for (const form of document.querySelectorAll("form[data-of-selection]")) {
    form.addEventListener("formdata", ({ formData }) => formData.set("recordings", [...ticked].join(" ")));
    form.addEventListener("saved", clear);
  }
}
