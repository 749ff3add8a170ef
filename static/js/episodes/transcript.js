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
  const offerText = button?.textContent;
  const tools = root.querySelector("#transcript-tools");
  let lines = [];
  let shown = "";
  let waiting = false;
  let current = null;
  let scrolledAt = -Infinity;

  function draw() {
    const sentences = linesOf(store.result);
    const content = JSON.stringify(sentences);
    waiting = content !== shown;
    // A sentence that is being corrected or selected must not be taken from under the user.
    if (!waiting || box.closest("[hidden]") || isSelecting()) return;
    if (box.querySelector("textarea")) return replaceChanged(sentences);
    const focused = box.contains(document.activeElement) && document.activeElement.dataset.start;
    shown = content;
    waiting = false;
    lines = sentences.map(lineOf);
    box.replaceChildren(...paragraphs(lines).map(paragraph));
    if (focused) lines.find(({ start }) => start >= focused)?.node.focus({ preventScroll: true });
    // Only the player moves the text; a new version of it stays where it was read.
    scrolledAt = current ? performance.now() : scrolledAt;
    follow();
  }

  function lineOf(sentence) {
    const tabindex = box.classList.contains("correcting") ? 0 : -1;
    if (!sentence.text) return { ...sentence, node: gapOf(sentence, Boolean(tools)) };
    const data = { "data-start": sentence.start, "data-sentence": sentence.key, tabindex };
    return { ...sentence, node: element("span", data, `${sentence.text} `) };
  }

  /** Each sentence that is gone gives its place to the new ones of its time, around the open one. */
  function replaceChanged(sentences) {
    const [known, live] = [lines, sentences].map((all) => new Set(all.map(({ key }) => key)));
    lines = lines.flatMap((line) => {
      if (live.has(line.key) || !line.node.isConnected) return [line];
      const fresh = sentences
        .filter(({ key, start, end }) => !known.has(key) && start < line.end && end > line.start)
        .map(lineOf);
      for (const { key } of fresh) known.add(key);
      line.node.replaceWith(...fresh.map(({ node }) => node));
      return fresh;
    });
  }

  function isSelecting() {
    const { isCollapsed, anchorNode } = getSelection();
    return !isCollapsed && box.contains(anchorNode);
  }

  function follow() {
    const line = lines.findLast(({ start }) => start <= player.time + 0.05);
    const node = line && player.time < line.end + PARAGRAPH_PAUSE ? line.node : null;
    if (node === current) return;
    current?.removeAttribute("aria-current");
    current = node;
    current?.setAttribute("aria-current", "true");
    const reading = performance.now() - scrolledAt < READING_MS || isSelecting();
    if (current?.isConnected && !reading) scrollWithin(box, current);
  }

  function offer() {
    const { result, jobs } = store;
    if (!result) return;
    root.querySelector("#transcript-offer").hidden =
      result.transcribed || jobs.transcript?.state === "running";
    if (button) button.textContent = jobs.transcript?.active ? "Transcribe it now" : offerText;
    if (tools) tools.hidden = !result.sentences.length && !result.transcribed;
    root.querySelector("#words-missing").hidden = result.transcribed;
    root.querySelector("#transcript-partly").hidden = !result.sentences.length;
    root.querySelector("#no-words").hidden = !result.transcribed || linesOf(result).length > 0;
  }

  store.watch(draw);
  store.addEventListener("jobs", offer);
  root.addEventListener("tab", draw);
  box.addEventListener("corrected", draw);
  document.addEventListener("selectionchange", () => waiting && draw());
  player.addEventListener("tick", follow);
  for (const name of ["wheel", "touchmove"]) {
    box.addEventListener(name, () => (scrolledAt = performance.now()), { passive: true });
  }
  box.addEventListener("click", ({ target }) => {
    const { start } = target.dataset;
    const corrects = target.dataset.sentence && box.classList.contains("correcting");
    if (start && !corrects && getSelection().isCollapsed) player.playFrom(Number(start));
  });
  const transcribe = (fields) =>
    post(`${url}transcribe`, formData(fields)).then(
      () => store.poll(),
      (error) => toast(error.message, "error"),
    );
  button?.addEventListener("click", () => transcribe({ whole: true }));
  root.querySelector("#again-dialog")?.addEventListener("submit", () => transcribe({ again: true }));
}

/** The sentences and, as lines without text, the gaps between them. */
function linesOf({ sentences, gaps }) {
  const empty = gaps.map(([start, end]) => ({ key: `${start}-${end}`, start, end, speaker: "" }));
  return [...sentences, ...empty].sort((one, other) => one.start - other.start);
}

function gapOf({ start, end }, editable) {
  const play = { type: "button", "data-start": start, title: "Play from here" };
  return element(
    "span",
    { class: "transcript-gap" },
    element("button", play, `${Math.round(end - start)} s of speech without words`),
    editable ? element("button", { type: "button", "data-gap": start }, "Type them") : "",
  );
}

function paragraphs(lines) {
  const groups = [];
  for (const line of lines) {
    const group = groups.at(-1);
    const goesOn =
      group?.[0].text &&
      line.text &&
      group[0].speaker === line.speaker &&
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
