// One hot spot's card. It shows an edit at once, and the server's answer then confirms or undoes it.

import { labelColour, labelName } from "../labels.js";
import { groupBy } from "../lists.js";
import { showPlaying } from "../timeline/controls.js";
import { element, iconButton } from "../timeline/element.js";
import { clock, length } from "../timeline/time.js";
import { activity } from "./activity.js";
import { copyText } from "./fields.js";
import { KINDS, headingOf } from "./lanes.js";
import { secondsOf } from "./parts.js";

export class Card {
  #shown = "";
  #rank = element("span", { class: "spot-rank" });
  #title = element("bdi");
  #heading = element("h3", { class: "spot-heading" }, this.#rank, this.#title);
  #meta = element("p", { class: "spot-meta" });
  #words = element("p", { class: "spot-words" });
  #reactions = element("p", { class: "spot-reactions" });
  #why = element("p", { class: "spot-why" });
  #post = element("p", { dir: "auto" });
  #play;
  #star;

  constructor(list) {
    this.#play = iconButton("play", "Play", () => list.toggle(this), {
      class: "button glyph-button spot-play",
    });
    this.#star = iconButton("star", "Star", () => list.star(this), {
      class: "button quiet glyph-button spot-star",
    });
    this.canEdit = list.canEdit;
    const opens = ({ target }) => target.closest("button, .spot-editor") || list.select(this);
    const copy = { class: "button small", onclick: () => copyText(this.#post) };
    this.node = element(
      "li",
      { class: "spot", tabindex: -1, onclick: opens },
      element("header", {}, this.#play, element("div", {}, this.#heading, this.#meta), this.#star),
      this.#words,
      this.#reactions,
      this.#why,
      element("div", { class: "spot-post" }, this.#post, element("button", copy, "Copy post")),
    );
  }

  update(spot) {
    this.spot = spot;
    activity.afterPress(() => this.#draw());
  }

  #draw() {
    const { spot } = this;
    const shown = JSON.stringify(spot);
    if (shown === this.#shown) return;
    this.#shown = shown;
    const times = `${clock(spot.start)} – ${clock(spot.end)}`;
    const cuts = spot.parts.length - 1;
    const cut = cuts && `${cuts} cut${cuts > 1 ? "s" : ""}`;
    const facts = [headingOf(spot) && times, length(secondsOf(spot.parts)), cut, spot.speaker];
    const [lead, punchLine, after] = spot.words;
    this.node.dataset.kind = spot.kind;
    this.#rank.textContent = spot.rank ? `${spot.rank}. ` : "";
    this.#title.textContent = headingOf(spot) || times;
    this.#heading.classList.toggle("draft", Boolean(spot.draftTitle && !spot.title));
    this.#meta.textContent = facts.filter(Boolean).join(" · ");
    this.#words.replaceChildren(
      element("span", { class: "spot-lead" }, lead),
      element("strong", {}, punchLine),
      element("span", { class: "spot-after" }, after),
    );
    this.#words.hidden = !spot.words.some(Boolean);
    this.#reactions.replaceChildren(...reactionChips(spot.reactions), badge(spot));
    this.#why.textContent = spot.why;
    this.#words.classList.toggle("with-punch-line", Boolean(punchLine));
    this.#post.textContent = spot.post;
    this.#post.parentElement.hidden = !this.#post.textContent;
    this.#star.setAttribute("aria-pressed", spot.starred);
    this.#star.disabled = !this.canEdit;
    this.#star.hidden = !this.canEdit && !spot.starred;
    this.showPlaying(this.playing);
  }

  showPlaying(playing) {
    this.playing = playing;
    const { kind, rank = "" } = this.spot;
    showPlaying(this.#play, playing, `${KINDS[kind].toLowerCase()} ${rank}`);
  }
}

function reactionChips(reactions) {
  return [...groupBy(reactions, ({ label }) => label)].map(([label, events]) => {
    const text = events.length > 1 ? `${labelName(label)} ×${events.length}` : labelName(label);
    return element("span", { class: "swatch", style: { "--colour": labelColour(label) } }, text);
  });
}

function badge({ isClip, kind, score }) {
  const made = (text, tone, title) => element("span", { class: `badge ${tone}`, title }, text);
  if (isClip) return made("Your clip", "", "Its edges stay, and nothing is suggested inside it");
  const title = "Hot spots and passages are ranked together by this; at most 100";
  return made(`Score ${Math.round(score * 100)}`, kind === "passage" ? "suggested" : "hot", title);
}
