// The form for a new report: picks many recordings at once, and says what must be analysed first.

const form = document.getElementById("choices");
const boxes = (name) => [...form.querySelectorAll(`input[name=${name}]`)];
const ticked = (name) => boxes(name).filter((box) => box.checked);

function showMissing() {
  const detectors = ticked("detector").map((box) => box.value);
  const count = ticked("recording").flatMap((box) => {
    const analysed = box.dataset.analysed.split(" ");
    return detectors.filter((detector) => !analysed.includes(detector));
  }).length;
  const notice = form.querySelector("#missing");
  notice.hidden = !count;
  notice.textContent =
    count === 1
      ? "One analysis is missing. It will be run first."
      : `${count} analyses are missing. They will be run first.`;
  form.querySelector("#make").textContent = count ? "Analyse and make the report" : "Make the report";
}

function filter({ target }) {
  const wanted = target.value.trim().toLowerCase();
  for (const row of form.querySelectorAll("[data-name]")) {
    row.hidden = !row.dataset.name.toLowerCase().includes(wanted);
  }
}

function tickMany({ target }) {
  if (!target.dataset.ticks) return;
  for (const box of boxes("recording")) {
    if (target.dataset.ticks === "none") box.checked = false;
    else if (!box.closest("[hidden]")) box.checked = true;
  }
  showMissing();
}

if (form) {
  form.addEventListener("change", showMissing);
  form.addEventListener("click", tickMany);
  const search = form.querySelector("#filter");
  search?.addEventListener("input", filter);
  search?.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  showMissing();
}
