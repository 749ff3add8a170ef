// The sample picture follows the name and the look as they are tried, before they are saved.

import { HttpError, requestHeaders } from "../http.js";

const form = document.querySelector("#settings");
const sample = document.querySelector("#sample");
const problem = form.querySelector("[role=alert]");
const url = sample.src;
let latest;

form.addEventListener("change", async ({ target }) => {
  if (target.name !== "name" && !target.closest("#look")) return;
  const body = (latest = new FormData(form));
  const answer = await fetch(url, { method: "POST", body, headers: requestHeaders() }).catch(() => null);
  const content = await (answer?.ok ? answer.blob() : answer?.json())?.catch(() => null);
  if (body !== latest) return;
  problem.hidden = content instanceof Blob;
  if (problem.hidden) {
    URL.revokeObjectURL(sample.src);
    sample.src = URL.createObjectURL(content);
  } else {
    problem.textContent = new HttpError(answer?.status ?? 0, content).message;
  }
});
