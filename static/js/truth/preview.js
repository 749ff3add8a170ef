// Keeps the colours and the covered labels in step with the chosen meanings, and plays examples.

import { labelColour } from "../labels.js";
import { Player } from "../timeline/player.js";

const EXAMPLE_SECONDS = 8;
const selects = [...document.querySelectorAll("select[data-meaning]")];
const boxes = [...document.querySelectorAll("input[name=labels]")];

function labelsOf({ value }) {
  if (value === "speaker") return ["speech"];
  return value === "ignore" || value.startsWith("keep:") ? [] : value.split(":")[0].split("+");
}

function paint(select) {
  const [label] = labelsOf(select);
  const unnamed = select.value === "ignore" ? "" : "var(--series-1)";
  select.closest("li").style.setProperty("--colour", label ? labelColour(label) : unnamed);
}

const mappedLabels = () => new Set(selects.flatMap(labelsOf));
let mapped = mappedLabels();

// A box follows only when its label comes or goes, so that a person's own ticks stay.
function tickMappedLabels() {
  const before = mapped;
  mapped = mappedLabels();
  for (const box of boxes) {
    if (before.has(box.value) !== mapped.has(box.value)) box.checked = mapped.has(box.value);
  }
}

function offerExamples(audio) {
  const player = new Player(audio);
  player.open(audio.dataset.playback);
  let pressed = null;
  const press = (button) => {
    pressed?.setAttribute("aria-pressed", "false");
    pressed = button;
    pressed?.setAttribute("aria-pressed", "true");
  };
  player.addEventListener("change", () => player.playing || press(null));
  for (const button of document.querySelectorAll("button[data-start]")) {
    button.addEventListener("click", () => {
      if (button === pressed) return player.pause();
      const start = Number(button.dataset.start);
      const length = Math.min(Math.max(Number(button.dataset.end) - start, 1), EXAMPLE_SECONDS);
      player.play({ start, end: start + length });
      press(button);
    });
  }
}

function offerRate(form) {
  const { unit, rate } = form.elements;
  const show = () => {
    const example = { samples: "48000", frames: "25" }[unit.value];
    form.querySelector("[data-rate]").hidden = !example;
    Object.assign(rate, { placeholder: example ?? "", required: Boolean(example) });
  };
  unit.addEventListener("change", show);
  show();
}

for (const select of selects) {
  paint(select);
  select.addEventListener("change", () => {
    paint(select);
    tickMappedLabels();
  });
}
document.querySelector("[data-ticks-all]")?.addEventListener("click", () => {
  // Few people mark pauses, and with Silence covered each pause found would be a false alarm.
  for (const box of boxes) box.checked ||= box.value !== "silence";
});
document.querySelectorAll("#unit-form").forEach(offerRate);
document.querySelectorAll("audio").forEach(offerExamples);
