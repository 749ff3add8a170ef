// The open card's text, in which words and sentences are struck out and put back.

import { getJson } from "../http.js";
import { element, icon, iconButton } from "../timeline/element.js";
import { clamp } from "../timeline/time.js";
import { scrollWithin } from "./fields.js";
import { holds } from "./parts.js";

// A word counts by its middle, which even one without length must have inside its stretch.
const SLACK = 0.002;

const textOf = (words) => words.reduce((all, { text }) => all + text, "").trim();

export class Script {
  #node;
  #box;
  #page;
  #list;
  #card = null;
  #loaded = "";
  #lines = [];
  #words = [];
  // The words at which the choice began, and to which it has moved.
  #anchor = null;
  #head = null;
  #heard = null;

  constructor(node, page, list) {
    this.#node = node;
    this.#page = page;
    this.#list = list;
    this.#box = node.querySelector(".script-text");
    page.player.addEventListener("tick", () => this.#follow());
    if (!page.canEdit) return;
    document.addEventListener("selectionchange", () => this.#selected());
    this.#box.addEventListener("keydown", (event) => this.#key(event));
    for (const button of node.querySelectorAll("[data-struck]")) {
      button.addEventListener("click", () => {
        this.#strike(this.#chosen, button.dataset.struck === "true");
        this.#box.focus({ preventScroll: true });
      });
    }
  }

  async show(card) {
    const moved = card !== this.#card;
    if (moved) this.#fill([]);
    this.#card = card;
    this.#draw();
    const [start, end] = card.spot.edges;
    const said = this.#page.store.result.sentences.filter((x) => x.start < end && x.end > start);
    // A sentence whose words change gets a new key.
    const wanted = JSON.stringify([start, end, said.map(({ key }) => key)]);
    if (wanted === this.#loaded && !moved) return;
    this.#loaded = wanted;
    const query = new URLSearchParams({ start, end });
    const answer = await getJson(`${this.#page.url}words?${query}`).catch(() => null);
    if (wanted !== this.#loaded || card !== this.#card) return;
    if (!answer) return void (this.#loaded = "");
    const timed = ([start, end, text]) => ({ start, end, text, middle: (start + end) / 2 });
    const inside = ({ middle }) => start <= middle && middle < end;
    const opening = this.#node.hidden;
    this.#fill(answer.sentences.map((words) => words.map(timed).filter(inside)));
    this.#draw();
    if (opening && card.node.isConnected) scrollWithin(card.node.parentElement, card.node);
  }

  #fill(sentences) {
    this.#anchor = this.#head = null;
    this.#lines = sentences.filter((words) => words.length).map((words) => this.#line(words));
    this.#words = this.#lines.flatMap(({ words }) => words);
    this.#box.replaceChildren(...this.#lines.map(({ node }) => node));
    this.#node.hidden = !this.#words.length;
  }

  #line(words) {
    const button = this.#page.canEdit && iconButton("minus", "", () => this.#strike(words));
    const node = element("p", {}, button, element("bdi"));
    const line = { words, button, node };
    for (const word of words) Object.assign(word, { line, node: element("span", {}, word.text) });
    node.lastChild.append(...words.map((word) => word.node));
    return line;
  }

  #draw() {
    const { parts, words: said } = this.#card.spot;
    const chosen = new Set(this.#chosen);
    this.#card.node.classList.toggle("with-script", !this.#node.hidden);
    for (const word of this.#words) {
      word.kept = holds(parts, word.middle);
      if (word.kept) word.node.removeAttribute("role");
      else word.node.setAttribute("role", "deletion");
      word.node.classList.toggle("chosen", chosen.has(word));
    }
    for (const { words, button, node } of this.#lines) {
      const kept = textOf(words.filter((word) => word.kept));
      node.classList.toggle("punch-line", kept === said[1]);
      const label = kept ? "Strike out this sentence" : "Put this sentence back";
      if (!button || button.title === label) continue;
      button.title = label;
      button.setAttribute("aria-label", label);
      button.replaceChildren(icon(kept ? "minus" : "plus"));
    }
    for (const button of this.#node.querySelectorAll("[data-struck]")) {
      button.disabled = ![...chosen].some(({ kept }) => String(kept) === button.dataset.struck);
    }
  }

  get #chosen() {
    const ends = [this.#anchor, this.#head].map((word) => this.#words.indexOf(word));
    return this.#head ? this.#words.slice(Math.min(...ends), Math.max(...ends) + 1) : [];
  }

  #choose(anchor, head) {
    [this.#anchor, this.#head] = [anchor, head];
    this.#draw();
  }

  /** The choice outlasts the browser's selection, which a tap on a button clears. */
  #selected() {
    const selection = getSelection();
    if (!selection.rangeCount || !this.#box.contains(selection.anchorNode)) return;
    const range = selection.getRangeAt(0);
    const touched = this.#words.filter(({ node }) => range.intersectsNode(node));
    // A selection may start at the very end of one word, or end in the space before another.
    const rest = (node, from, to) => node.nodeType !== Node.TEXT_NODE || node.data.slice(from, to).trim();
    if (touched.length > 1 && !rest(range.startContainer, range.startOffset)) touched.shift();
    if (touched.length > 1 && !rest(range.endContainer, 0, range.endOffset)) touched.pop();
    if (touched.length) this.#choose(touched[0], touched.at(-1));
  }

  #strike(words, struck = words.some(({ kept }) => kept)) {
    if (!words.length) return;
    const start = Math.max(0, Math.min(words[0].start, words[0].middle - SLACK));
    const end = Math.max(words.at(-1).end, words.at(-1).middle + SLACK);
    this.#list.strike(this.#card, { start, end }, struck);
  }

  #key(event) {
    const { key } = event;
    const { spot } = this.#card;
    const chosen = this.#chosen;
    const pressesButton = key === "Enter" && event.target !== this.#box;
    if (event.ctrlKey || event.metaKey || event.altKey || pressesButton) return;
    if (key.startsWith("Arrow")) this.#move(key, event.shiftKey);
    else if (key === "Delete" || key === "Backspace") event.repeat || this.#strike(chosen);
    else if (key === "Enter") this.#page.player.play({ ...spot, start: chosen[0]?.start ?? spot.start });
    else if (key === "Escape") this.#card.node.focus({ preventScroll: true });
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #move(key, extend) {
    const from = this.#head;
    const onward = from?.node.matches(":dir(rtl)") ? "ArrowLeft" : "ArrowRight";
    const step = key === "ArrowDown" || key === onward ? 1 : -1;
    const next = (all, item) => all[from ? clamp(all.indexOf(item) + step, 0, all.length - 1) : 0];
    const bySentence = key === "ArrowUp" || key === "ArrowDown";
    const words = bySentence ? next(this.#lines, from?.line).words : [next(this.#words, from)];
    let [anchor, head] = [(extend && this.#anchor) || words[0], words.at(-1)];
    if (bySentence && extend) {
      const own = anchor.line.words;
      [anchor, head] = head.middle < own[0].middle ? [own.at(-1), words[0]] : [own[0], head];
    }
    getSelection().removeAllRanges();
    this.#choose(anchor, head);
    scrollWithin(this.#box, head.node);
    const struck = this.#chosen.some(({ kept }) => kept) ? "" : "Struck out: ";
    this.#node.querySelector("[role=status]").textContent = struck + textOf(this.#chosen);
  }

  #follow() {
    const { time, playing } = this.#page.player;
    const word = playing && this.#words.find(({ start, end }) => start <= time && time < end);
    if (word === this.#heard) return;
    this.#heard?.node?.classList.remove("heard");
    word?.node?.classList.add("heard");
    this.#heard = word;
  }
}
