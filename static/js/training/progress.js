// Follows the trainings that are under way, and redraws the list when one of them ends.

import { getJson } from "../http.js";

const INTERVAL_MS = 1000;
const list = document.getElementById("detector-list");
const running = () => [...list.querySelectorAll("[data-training]")];

async function update() {
  const jobs = await getJson(list.dataset.progressUrl);
  let ended = false;
  for (const card of running()) {
    const job = jobs[card.dataset.training];
    if (job) {
      card.querySelector("progress").value = job.progress;
      card.querySelector("[data-text]").textContent = job.text;
    } else ended = true;
  }
  // An open dialog or menu would be swept away with the list.
  if (ended && !list.querySelector("[open]")) await redraw();
}

async function redraw() {
  const response = await fetch(location.pathname);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  list.replaceChildren(...page.getElementById(list.id).children);
}

while (running().length) {
  await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
  await update().catch((error) => {
    for (const card of running()) card.querySelector("[data-text]").textContent = error.message;
  });
}
