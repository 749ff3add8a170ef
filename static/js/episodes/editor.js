// The open card's lower half: its text, a close-up for trimming, the title, and the downloads.

import { labelColour, labelName } from "../labels.js";
import { seriesAt } from "../timeline/series.js";
import { Timeline } from "../timeline/timeline.js";
import { copyLink, readSpan, writeSpan } from "./fields.js";
import { headingOf } from "./lanes.js";
import { without } from "./parts.js";
import { Script } from "./script.js";
import { partsAround, snapsAround } from "./snaps.js";

const MARGIN_SECONDS = 6;
const MARGIN_SHARE = 0.3;

export class Editor {
  #page;
  #list;
  #closeUp;
  #waveform;
  #script;
  #card = null;

  constructor(page, list) {
    this.#page = page;
    this.#list = list;
    this.node = page.root.querySelector("#spot-editor").content.firstElementChild.cloneNode(true);
    const options = { duration: 0, player: page.player, compact: true };
    this.#closeUp = new Timeline(this.node.querySelector(".spot-close-up"), options);
    this.#script = new Script(this.node.querySelector(".script"), page, list);
    this.#waveform = seriesAt(page.root.dataset.peaks);
    this.#closeUp.addEventListener("pick", (event) => this.#playToEnd(event));
    this.node.addEventListener("submit", (event) => event.preventDefault());
    this.node.addEventListener("keydown", (event) => this.#leaveField(event));
    this.node.addEventListener("change", ({ target }) => this.#typed(target));
    this.node.addEventListener("click", ({ target }) => this.#clicked(target.dataset.action));
    this.node.addEventListener("click", (event) => this.#downloadOnceSaved(event));
  }

  /** Move into a card, or out of any. */
  show(card) {
    const moved = card !== this.#card;
    // A half-typed title belongs to the card that it was typed in.
    if (moved) this.node.querySelector("input:focus")?.blur();
    this.#card = card;
    if (!card) return this.node.remove();
    if (moved) card.node.append(this.node);
    this.#script.show(card);
    this.#drawCloseUp(card.spot, moved);
    this.#fillIn(card.spot, moved);
  }

  #drawCloseUp(spot, moved) {
    const { result } = this.#page.store;
    const closeUp = this.#closeUp;
    const { talk, reactions } = partsAround(result, spot);
    // Sentences that follow without a pause must still show as two.
    const shaded = talk.map((part, index) => ({ ...part, opacity: index % 2 ? 0.55 : 1 }));
    const sounds = reactions.map((part) => ({
      ...part,
      name: labelName(part.label),
      color: labelColour(part.label),
    }));
    const cuts = without([spot], spot.parts);
    closeUp.setDuration(result.duration);
    closeUp.setLanes([
      { height: 52, series: this.#waveform },
      { name: "Speech", height: 16, color: labelColour("speech"), items: shaded },
      { height: 14, items: sounds },
      ...(cuts.length ? [{ name: "Cut", height: 12, color: "var(--danger)", items: cuts }] : []),
    ]);
    closeUp.selection.set(spot, this.#list.edgeOptions(this.#card, snapsAround(result, spot)));
    const margin = Math.max(MARGIN_SECONDS, (spot.end - spot.start) * MARGIN_SHARE);
    const cramped = Math.min(spot.start - closeUp.start, closeUp.end - spot.end) < margin / 3;
    if (moved || cramped) closeUp.show(Math.max(0, spot.start - margin), spot.end + margin);
  }

  #fillIn(spot, moved) {
    const { node } = this;
    const edges = { start: spot.start, end: spot.end };
    const query = new URLSearchParams({ spot: spot.key, ...edges, title: headingOf(spot) });
    for (const link of node.querySelectorAll("[data-format]")) {
      link.href = `${this.#page.url}clip.${link.dataset.format}?${query}`;
    }
    if (!this.#list.canEdit) return;
    const typing = (field) =>
      !moved && field === document.activeElement && field.value !== field.dataset.shown;
    const { title, start, end } = node.elements;
    if (!typing(title)) title.value = title.dataset.shown = headingOf(spot);
    title.classList.toggle("draft", !spot.title);
    title.title = spot.title ? "Clear it to get the draft back" : "A draft; change it or type your own";
    if (!typing(start) && !typing(end)) writeSpan(node, spot);
    node.querySelector("[data-action=tighten]").textContent = spot.tightened
      ? "Undo tighten"
      : "Tighten";
    node.querySelector("[data-action=reset]").hidden = !spot.canReset;
    node.querySelector("[data-action=dismiss]").textContent = spot.dismissed
      ? "Restore"
      : "Dismiss";
  }

  /** Leaving a field saves it, and gives the page its keys back. */
  #leaveField(event) {
    const done = ["Escape", "Enter"].includes(event.key) && !event.isComposing;
    if (!done || !event.target.matches("input")) return;
    event.preventDefault();
    this.#card.node.focus({ preventScroll: true });
  }

  #typed(field) {
    const card = this.#card;
    const span = field.name !== "title" && readSpan(this.node);
    field.dataset.shown = field.value;
    if (field.name === "title") this.#list.mark(card, { title: field.value.trim() });
    else if (span) this.#list.trim(card, span);
    else writeSpan(this.node, card.spot);
  }

  #clicked(action) {
    if (action === "link") copyLink(this.#card.spot.start);
    if (action === "tighten") this.#list.tighten(this.#card);
    if (action === "reset") this.#list.resetEdges(this.#card);
    if (action === "dismiss") this.#list.dismiss(this.#card);
  }

  /** The server cuts the parts that it has, so it must have the last edit first. */
  async #downloadOnceSaved(event) {
    const href = event.target.closest("[data-format]")?.href;
    if (!href || !this.#list.saving) return;
    event.preventDefault();
    await this.#list.saving;
    location.assign(href);
  }

  /** A click inside the clip plays up to its end, so that the cut can be heard. */
  #playToEnd(event) {
    const { spot } = this.#card;
    const { time } = event.detail;
    if (time < spot.start || time >= spot.end) return;
    event.preventDefault();
    this.#page.player.play({ key: spot.key, start: time, end: spot.end });
  }
}
