// What an editor does with the transcript: correct it, and make a clip of selected text.

import { element } from "../timeline/element.js";
import { toast } from "../toast.js";

const LONGEST_WORD = 200;

export function offerTranscriptEdits({ store, player, root }, list) {
  const box = root.querySelector("#transcript");
  const [clip, correct, replace, undo] = ["clip", "correct", "replace", "undo"].map((name) =>
    root.querySelector(`#${name}-words`),
  );
  const undoSpeaker = root.querySelector("#undo-speaker");
  const dialog = root.querySelector("#replace-dialog");
  const form = dialog.querySelector("form");
  const correcting = () => correct.getAttribute("aria-pressed") === "true";
  let selected = null;
  // On a touch screen, pressing a button clears the selection before its click arrives.
  let pressed = null;

  document.addEventListener("selectionchange", () => {
    selected = selectedIn(box);
    if (!pressed) clip.disabled = !selected;
  });
  for (const button of [clip, replace]) {
    button.addEventListener("pointerdown", () => (pressed = selected));
    button.addEventListener("pointercancel", () => (pressed = null));
  }
  const take = () => {
    const taken = selected ?? pressed;
    pressed = null;
    getSelection().removeAllRanges();
    clip.disabled = true;
    return taken;
  };

  clip.addEventListener("click", () => {
    const { text, ...place } = take() ?? {};
    if (text) list.create("clip-words", place);
  });
  correct.addEventListener("click", () => {
    correct.setAttribute("aria-pressed", !correcting());
    box.classList.toggle("correcting", correcting());
    root.querySelector("#correct-help").hidden = !correcting();
    root.querySelector("#select-help").hidden = correcting();
    // For the keyboard, which otherwise reaches only the start of each paragraph.
    for (const node of box.querySelectorAll("[data-sentence]")) node.tabIndex = correcting() ? 0 : -1;
  });
  for (const name of ["click", "keydown"]) {
    box.addEventListener(name, (event) => {
      const { target, key = "Enter" } = event;
      if (!correcting() || !target.dataset.sentence || key !== "Enter") return;
      if (!getSelection().isCollapsed && name === "click") return;
      event.preventDefault();
      const sentence = store.result.sentences.find(({ key }) => key === +target.dataset.sentence);
      // It may have changed while the button was down, and is then about to be drawn again.
      if (sentence) editLine(target, sentence, store, player);
    });
  }
  box.addEventListener("click", ({ target }) => {
    const [start, end] = store.result.gaps.find(([start]) => start === +target.dataset.gap) ?? [];
    if (end) editLine(target.parentNode, { start, end, text: "" }, store, player);
  });
  replace.addEventListener("click", () => {
    const text = take()?.text ?? "";
    form.reset();
    form.elements.old.value = text.length <= LONGEST_WORD ? text.replace(/[\s,.;:!?]+$/, "") : "";
    dialog.showModal();
    if (form.elements.old.value) form.elements.new.focus();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const before = new Set(store.result.sentences.map(({ key }) => key));
    const fields = Object.fromEntries(new FormData(form));
    dialog.close();
    if (!(await store.change("replace-word", fields))) return dialog.showModal();
    const count = store.result.sentences.filter(({ key }) => !before.has(key)).length;
    toast(`Replaced it in ${count} sentence${count === 1 ? "" : "s"}.`);
  });
  undo.addEventListener("click", () => store.change("undo-words", {}));
  undoSpeaker.addEventListener("click", () => {
    // A second click must not take back an earlier correction of the timeline.
    undoSpeaker.hidden = true;
    store.change("undo", {});
  });
  store.watch(({ canUndoWords, canUndoSpeaker }) => {
    undo.hidden = !canUndoWords;
    undoSpeaker.hidden = !canUndoSpeaker;
  });
}

/** The selected text, with the sentence and the character at which it starts and ends. */
function selectedIn(box) {
  const selection = getSelection();
  if (selection.isCollapsed || !selection.rangeCount) return null;
  const range = selection.getRangeAt(0);
  if (!range.intersectsNode(box)) return null;
  const parts = [...box.querySelectorAll("[data-sentence]")]
    .filter((node) => range.intersectsNode(node))
    .map((node) => partOf(node, range))
    .filter(({ text }) => text);
  if (!parts.length) return null;
  const [first, last] = [parts[0], parts.at(-1)];
  return {
    text: parts.map(({ text }) => text).join(" "),
    first: first.key,
    first_offset: first.from,
    last: last.key,
    last_offset: last.from + [...last.text].length,
  };
}

/** `from` counts characters as the server does, by code points. */
function partOf(node, range) {
  const all = node.textContent;
  const start = range.startContainer === node.firstChild ? range.startOffset : 0;
  const end = range.endContainer === node.firstChild ? range.endOffset : all.length;
  const within = all.slice(start, end);
  const blank = within.length - within.trimStart().length;
  const from = [...all.slice(0, start + blank)].length;
  return { key: node.dataset.sentence, text: within.trim(), from };
}

/**
 * A sentence or, without a key, a gap. Enter, a click elsewhere or choosing a speaker saves, and
 * Escape gives up. A failed save keeps what was typed.
 */
function editLine(node, { key, start, end, text, speaker }, store, player) {
  const field = element("textarea", { rows: 1, maxlength: 2000, "aria-label": "The sentence" });
  const { speakers } = store.result;
  const voice = element(
    "select",
    { "aria-label": "Said by" },
    speakers.map(({ id, name }) => element("option", { value: id }, name)),
  );
  const before = speakers.findIndex(({ name }) => name === speaker);
  const editor = element("span", { class: "transcript-editor" }, field);
  let saving = false;

  function fit() {
    field.style.height = "auto";
    field.style.height = `${field.scrollHeight + 2}px`;
  }

  function close() {
    saving = true;
    const focused = editor.contains(document.activeElement);
    editor.replaceWith(node);
    if (focused) node.focus({ preventScroll: true });
    node.dispatchEvent(new Event("corrected", { bubbles: true }));
  }

  async function save() {
    if (saving) return;
    saving = field.readOnly = true;
    const [change, place] = key ? ["correct-sentence", { sentence: key }] : ["fill-gap", { start }];
    const saved =
      field.value.trim() === text || (await store.change(change, { ...place, text: field.value }));
    if (saved && voice.selectedIndex !== before) {
      await store.change("reassign-talk", { start, end, label: "speech", speaker: voice.value });
    }
    saving = field.readOnly = false;
    if (saved) close();
  }

  field.value = text;
  field.addEventListener("input", fit);
  voice.selectedIndex = before;
  if (key && speakers.length > 1) editor.append(voice);
  voice.addEventListener("change", save);
  editor.addEventListener("focusout", (event) => editor.contains(event.relatedTarget) || save());
  editor.addEventListener("keydown", (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") save();
    else close();
  });
  node.replaceWith(editor);
  fit();
  field.focus({ preventScroll: true });
  player.play({ start, end });
}
