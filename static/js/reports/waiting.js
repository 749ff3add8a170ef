// Shows a report's progress, and the report once it is made.

import { getJson } from "../http.js";

const POLL_MS = 600;
const stage = document.getElementById("stage");

async function poll() {
  try {
    const state = await getJson(stage.dataset.url);
    if (!state.active) return location.reload();
    stage.textContent = state.stage;
    document.querySelector("progress").value = state.share;
  } catch (error) {
    stage.textContent = error.message;
  }
  setTimeout(poll, POLL_MS);
}

poll();
