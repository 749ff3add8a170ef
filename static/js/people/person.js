// A person's page: samples to play, and suggestions to tick.

import { Player } from "../timeline/player.js";
import { offerSpans } from "../timeline/spans.js";

offerSpans(document, new Player(new Audio()));

const all = document.querySelector("#tick-all");
const ticks = [...document.querySelectorAll("#suggestions [name=speakers]")];
// While there are sure ones, the others are ticked only one by one.
const inAll = ticks.filter((tick) => "inAll" in tick.dataset);

function showTicks() {
  const ticked = ticks.some((tick) => tick.checked);
  all.checked = inAll.every((tick) => tick.checked);
  for (const button of document.querySelectorAll("[data-needs-ticks]")) button.disabled = !ticked;
}

if (all) {
  all.addEventListener("change", () => inAll.forEach((tick) => (tick.checked = all.checked)));
  all.form.addEventListener("change", showTicks);
  addEventListener("pageshow", showTicks);
  // Enter would press the form's first button, which confirms another row.
  all.form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.type === "checkbox") event.preventDefault();
  });
}
