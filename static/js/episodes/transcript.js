// The words, following playback. A click on a sentence plays from there.

import { post } from "../http.js";
import { element } from "../timeline/element.js";
import { clock } from "../timeline/time.js";
import { toast } from "../toast.js";
import { scrollWithin } from "./fields.js";
import { formData } from "./store.js";

const PARAGRAPH_PAUSE = 4;
const PARAGRAPH_SECONDS = 45;
// Someone who scrolls is reading elsewhere, and is left there for a while.
const READING_MS = 4000;

export function showTranscript({ store, player, root, url }) {
  const box = root.querySelector("#transcript");
  const button = root.querySelector("#transcribe");
  const tools = root.querySelector("#transcript-tools");
  let lines = [];
  let shown = "";
  let current = null;
  let scrolledAt = -Infinity;

  function draw() {
    const { sentences } = store.result;
    const content = JSON.stringify(sentences);
    if (content === shown || box.closest("[hidden]")) return;
    shown = content;
    lines = sentences.map((sentence) => ({
      ...sentence,
      node: element("span", { "data-start": sentence.start }, `${sentence.text} `),
    }));
    box.replaceChildren(...paragraphs(lines).map(paragraph));
    follow();
  }

  function follow() {
    const line = lines.findLast(({ start }) => start <= player.time + 0.05);
    const node = line && player.time < line.end + PARAGRAPH_PAUSE ? line.node : null;
    if (node === current) return;
    current?.removeAttribute("aria-current");
    current = node;
    current?.setAttribute("aria-current", "true");
    if (current && performance.now() - scrolledAt > READING_MS) scrollWithin(box, current);
  }

  function offer() {
    const { result, jobs } = store;
    if (!result) return;
    root.querySelector("#transcript-offer").hidden =
      result.transcribed || Boolean(jobs.transcript?.active);
    if (tools) tools.hidden = !result.sentences.length && !result.transcribed;
    root.querySelector("#words-missing").hidden = result.transcribed;
    root.querySelector("#transcript-partly").hidden = !result.sentences.length;
    root.querySelector("#no-words").hidden = !result.transcribed || result.sentences.length > 0;
  }

  store.watch(draw);
  store.addEventListener("jobs", offer);
  root.addEventListener("tab", draw);
  player.addEventListener("tick", follow);
  for (const name of ["wheel", "touchmove"]) {
    box.addEventListener(name, () => (scrolledAt = performance.now()), { passive: true });
  }
  box.addEventListener("click", ({ target }) => {
    const { start } = target.dataset;
    if (start && getSelection().isCollapsed) player.playFrom(Number(start));
  });
  const transcribe = (fields) =>
    post(`${url}transcribe`, formData(fields)).then(
      () => store.poll(),
      (error) => toast(error.message, "error"),
    );
  button?.addEventListener("click", () => transcribe({ whole: true }));
  root.querySelector("#again-dialog")?.addEventListener("submit", () => transcribe({ again: true }));
}

function paragraphs(lines) {
  const groups = [];
  for (const line of lines) {
    const group = groups.at(-1);
    const goesOn =
      group?.[0].speaker === line.speaker &&
      line.start - group.at(-1).end < PARAGRAPH_PAUSE &&
      line.start - group[0].start < PARAGRAPH_SECONDS;
    if (goesOn) group.push(line);
    else groups.push([line]);
  }
  return groups;
}

function paragraph(lines) {
  const { start, speaker } = lines[0];
  const time = element(
    "button",
    { type: "button", "data-start": start, title: "Play from here" },
    clock(start),
  );
  return element(
    "div",
    { class: "transcript-turn" },
    element("div", {}, time, element("strong", { class: "truncate" }, speaker)),
    element(
      "p",
      {},
      lines.map(({ node }) => node),
    ),
  );
}
