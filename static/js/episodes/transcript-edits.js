// What an editor does with the transcript: correct it, and make a clip of selected text.

import { element } from "../timeline/element.js";
import { toast } from "../toast.js";

const LONGEST_WORD = 200;

export function offerTranscriptEdits({ store, player, root }, list) {
  const box = root.querySelector("#transcript");
  const [clip, correct, replace, undo] = ["clip", "correct", "replace", "undo"].map((name) =>
    root.querySelector(`#${name}-words`),
  );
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
      editSentence(target, store, player);
    });
  }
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
  store.watch(({ canUndoWords }) => (undo.hidden = !canUndoWords));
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

/** Enter or a click elsewhere saves, and Escape gives up. A failed save keeps what was typed. */
function editSentence(node, store, player) {
  const key = Number(node.dataset.sentence);
  const sentence = store.result.sentences.find((other) => other.key === key);
  // It changed while the button was down, and is about to be drawn again.
  if (!sentence) return;
  const { start, end, text } = sentence;
  const field = element("textarea", { rows: 1, maxlength: 2000, "aria-label": "The sentence" });
  let saving = false;

  function fit() {
    field.style.height = "auto";
    field.style.height = `${field.scrollHeight + 2}px`;
  }

  function close() {
    saving = true;
    const focused = document.activeElement === field;
    field.replaceWith(node);
    if (focused) node.focus({ preventScroll: true });
    node.dispatchEvent(new Event("corrected", { bubbles: true }));
  }

  async function save() {
    if (saving) return;
    if (field.value.trim() === text) return close();
    saving = field.readOnly = true;
    const saved = await store.change("correct-sentence", { sentence: key, text: field.value });
    saving = field.readOnly = false;
    if (saved) close();
  }

  field.value = text;
  field.addEventListener("input", fit);
  field.addEventListener("blur", save);
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") save();
    else close();
  });
  node.replaceWith(field);
  fit();
  field.focus({ preventScroll: true });
  player.play({ start, end });
}
