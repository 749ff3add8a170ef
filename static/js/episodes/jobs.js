// Progress and failures of the episode's jobs, and the warnings that its analysis left.

import { element } from "../timeline/element.js";

export function showJobs({ store, root }) {
  store.addEventListener("jobs", () => {
    for (const box of root.querySelectorAll("[data-job]"))
      showJob(box, store.jobs[box.dataset.job]);
  });
  followOrigin(store, root.querySelector("#origin"));
  store.watch(({ warnings }) => {
    const notices = warnings.map((text) => element("p", { class: "notice warning" }, text));
    root.querySelector("#warnings").replaceChildren(...notices);
  });
}

/** Where the words came from can change only with their number, or with their jobs. */
function followOrigin(store, box) {
  let seen;
  store.addEventListener("jobs", async () => {
    const { words, transcript } = store.jobs;
    const [before, now] = [seen, `${words?.state} ${transcript?.state} ${store.result?.sentences.length}`];
    seen = now;
    if (!before || before === now) return;
    const answer = await fetch(box.dataset.url, { redirect: "error" }).catch(() => null);
    const html = answer?.ok && (await answer.text());
    if (html && seen === now) box.innerHTML = html;
  });
}

function showJob(box, job) {
  box.hidden = !job;
  if (!job) return;
  const { what } = box.dataset;
  const texts = {
    queued: `${what} is waiting for a worker…`,
    running: `${job.stage || "Starting"}… ${Math.round(job.progress * 100)}%`,
    failed: `${what} failed. ${job.error}`,
    cancelled: `${what} was cancelled.`,
  };
  box.classList.toggle("error", job.state === "failed");
  box.querySelector("span").textContent = texts[job.state];
  box.querySelector("progress").value = job.progress;
  for (const part of box.querySelectorAll("[data-while]")) {
    part.hidden = job.active !== (part.dataset.while === "active");
  }
}
