// The ranked list of hot spots and suggested passages, and everything that can be done to one.

import { length } from "../timeline/time.js";
import { toast } from "../toast.js";
import { Card } from "./card.js";
import { Editor } from "./editor.js";
import { scrollWithin } from "./fields.js";
import { byTime, shownSpots } from "./lanes.js";
import { joined, secondsOf, without } from "./parts.js";
import { snapsAround } from "./snaps.js";

const NEW_SPOT_SECONDS = 15;
// Of more cards than this, the best five fit on a small screen only in brief.
const FEW = 3;
const EMPTY = {
  reaction: "No hot spots. The detector found no reaction, such as laughter, that follows talk.",
  passage: "No passages. No stretch of talk stands alone at about this length.",
  wordless: "Passages are suggested from the words, once the episode is transcribed.",
  dismissedAll: "You have dismissed them all.",
  starred: "Nothing is starred yet. Star what you want to take away.",
  dismissed: "Nothing has been dismissed.",
};

export class HotSpotList {
  #page;
  #cards = new Map();
  #listed = [];
  #editor;
  #node;
  #view;
  // The card that opened by itself when another was dismissed, until it has been played.
  #unheard = null;
  // Empty for both kinds.
  kind = "";
  selected = null;
  // Resolves when the last change to a card has been answered; null if it has been.
  saving = null;

  constructor(page) {
    const { store, player, timeline, root } = page;
    this.#page = page;
    this.canEdit = page.canEdit;
    this.#editor = new Editor(page, this);
    this.#node = root.querySelector("#spots");
    this.#view = root.querySelector("#spot-view");
    this.#view.addEventListener("change", () => this.#arrange());
    for (const button of root.querySelectorAll("[data-lists]")) {
      button.addEventListener("click", () => this.#list(button.dataset.lists));
    }
    root.querySelector("#passage-seconds")?.addEventListener("change", ({ target }) => {
      store.change("set-passage-length", { seconds: target.value }, (x) => x.passageSeconds);
    });
    root.querySelector("#add-spot")?.addEventListener("click", () => this.add());
    store.watch((result) => this.#update(result));
    player.partsOf = (span) => this.#cards.get(span.key)?.spot.parts ?? [span];
    player.addEventListener("change", () => this.#followPlayer());
    timeline.addEventListener("pick", (event) => {
      const card = this.#cards.get(event.detail.item?.key);
      if (!card) return;
      event.preventDefault();
      this.#reveal(card);
      this.play(card);
    });
  }

  /** Open the hot spot with that key or else the one that starts at, or contains, a time. */
  selectAt(time, key) {
    const linked = this.#cards.get(key);
    if (linked && !linked.spot.dismissed) return this.#reveal(linked);
    const around = this.#listed.filter(({ spot }) => spot.start - 0.01 <= time && time < spot.end);
    this.select(around.sort((a, b) => b.spot.start - a.spot.start)[0] ?? null);
  }

  /** Select a card, in a list that holds it. */
  #reveal(card) {
    if (!this.#listed.includes(card)) this.#list(this.kind && card.spot.kind);
    this.select(card);
  }

  #list(kind) {
    this.kind = kind;
    if (!["ranked", "time"].includes(this.#view.value)) this.#view.value = "ranked";
    this.#arrange();
  }

  select(card) {
    const moved = card !== this.selected;
    this.selected?.node.classList.remove("spot-open");
    this.selected = card;
    card?.node.classList.add("spot-open");
    this.#editor.show(card);
    this.markOnTimeline();
    if (card && moved) requestAnimationFrame(() => scrollWithin(this.#node, card.node));
  }

  markOnTimeline() {
    const { timeline, store, correcting, choosingSound } = this.#page;
    const spot = this.selected?.spot;
    if (correcting || choosingSound) return;
    timeline.selection.set(
      spot,
      spot && this.edgeOptions(this.selected, snapsAround(store.result, spot)),
    );
  }

  edgeOptions(card, snaps) {
    return this.canEdit ? { snaps, onChange: (span) => this.trim(card, span) } : {};
  }

  play(card) {
    this.#unheard = null;
    this.select(card);
    this.#page.player.play({ ...card.spot });
  }

  toggle(card) {
    const { player } = this.#page;
    if (player.span?.key === card.spot.key) player.toggle();
    else this.play(card);
  }

  /** Play the next or previous card in the list. */
  step(direction) {
    const stays = direction > 0 && this.selected && this.selected === this.#unheard;
    const card = this.#listed[this.#listed.indexOf(this.selected) + (stays ? 0 : direction)];
    if (!card) return;
    this.play(card);
    card.node.focus({ preventScroll: true });
  }

  star(card) {
    this.mark(card, { starred: !card.spot.starred });
  }

  async dismiss(card) {
    const dismissed = !card.spot.dismissed;
    const index = this.#listed.indexOf(card);
    const next = this.#listed[index + 1] ?? this.#listed[index - 1] ?? null;
    if (card.playing) this.#page.player.toggle();
    const focused = card.node.contains(document.activeElement);
    if (!(await this.mark(card, { dismissed }))) return;
    if (dismissed) toast("Dismissed. It can be restored from the list of dismissed ones.");
    // The user may have moved on while this was being saved.
    if (this.selected && this.selected !== card) return;
    this.select(next);
    this.#unheard = next;
    if (focused) next?.node.focus({ preventScroll: true });
  }

  mark(card, fields) {
    return this.#change("mark-hot-spot", card, fields);
  }

  trim(card, { start, end }) {
    const { parts } = card.spot;
    const kept = without([{ start, end }], without([card.spot], parts));
    return this.#cut("trim-hot-spot", card, { start, end }, kept);
  }

  /** Until the server has found the quiet between the words, their own times stand in. */
  strike(card, stretch, struck) {
    const parts = (struck ? without : joined)(card.spot.parts, [stretch]);
    return this.#cut("strike-words", card, { ...stretch, struck }, parts);
  }

  async tighten(card) {
    const { key, parts, tightened } = card.spot;
    const saved = await this.#change("mark-hot-spot", card, { tightened: !tightened }, ["parts"]);
    const now = this.#page.store.result.hotSpots.find((spot) => spot.key === key);
    if (!saved || tightened || !now) return;
    const gain = length(secondsOf(parts) - secondsOf(now.parts));
    toast(now.tightened ? `Tightened by ${gain}.` : "It has no fillers, stutters or long pauses.");
  }

  #cut(name, card, fields, parts) {
    const shown = parts.length ? { parts, start: parts[0].start, end: parts.at(-1).end } : {};
    return this.#change(name, card, fields, ["parts"], shown);
  }

  resetEdges(card) {
    return this.#change("reset-edges", card, {}, ["parts"]);
  }

  /** A new hot spot of what has just been heard. */
  add() {
    const { store, player } = this.#page;
    const end = Math.min(Math.max(player.time, NEW_SPOT_SECONDS), store.result.duration);
    const start = Math.max(0, end - NEW_SPOT_SECONDS);
    const snaps = snapsAround(store.result, { start, end });
    const near = (time) => (snap) => Math.abs(snap - time) < NEW_SPOT_SECONDS / 3;
    const span = {
      start: snaps.start.find(near(start)) ?? start,
      end: snaps.end.find((snap) => snap >= end && near(end)(snap)) ?? end,
    };
    return this.create("add-hot-spot", span);
  }

  /** Send a change that adds a hot spot, and open its card. */
  async create(name, fields) {
    const { store } = this.#page;
    const known = new Set(shownSpots(store.result).map(({ key }) => key));
    if (!(await store.change(name, fields))) return;
    // The store holds its news back while a button is down, as in a double click.
    this.#update(store.result);
    const spot = shownSpots(store.result).findLast(({ added, key }) => added && !known.has(key));
    if (!spot) return toast("That is a hot spot already.");
    const card = this.#cards.get(spot.key);
    this.#reveal(card);
    requestAnimationFrame(() => this.#node.scrollIntoView({ block: "nearest" }));
  }

  #change(name, card, fields, touched = Object.keys(fields), shown = fields) {
    const { key } = card.spot;
    this.#show(card, { ...card.spot, ...shown });
    if (card === this.selected) this.select(card);
    const saving = this.#page.store.change(name, { key, ...fields }, ({ hotSpots }) => {
      const spot = hotSpots.find((other) => other.key === key);
      return touched.map((field) => spot?.[field]);
    });
    this.saving = saving;
    saving.then(() => this.saving === saving && (this.saving = null));
    return saving;
  }

  #show(card, spot) {
    const { span } = this.#page.player;
    if (span?.key === spot.key && !span.highlight && span.end === card.spot?.end) span.end = spot.end;
    card.update(spot);
  }

  #update(result) {
    const { root } = this.#page;
    const cards = new Map();
    for (const spot of result.hotSpots) {
      cards.set(spot.key, this.#cards.get(spot.key) ?? new Card(this));
      this.#show(cards.get(spot.key), spot);
    }
    this.#cards = cards;
    root.querySelector("#spot-count").textContent = shownSpots(result, "reaction").length;
    root.querySelector("#passage-count").textContent = shownSpots(result, "passage").length;
    const seconds = root.querySelector("#passage-seconds");
    if (seconds) showLength(seconds, result.passageSeconds);
    this.#arrange();
  }

  #arrange() {
    const { store, root } = this.#page;
    const { result } = store;
    const view = this.#view.value;
    const shown = shownSpots(result, this.kind);
    const spots = {
      ranked: shown,
      time: byTime(shown),
      starred: shownSpots(result).filter((spot) => spot.starred),
      dismissed: result.hotSpots.filter((spot) => spot.dismissed),
    }[view];
    this.#listed = spots.map((spot) => this.#cards.get(spot.key));
    placeInOrder(
      this.#node,
      this.#listed.map((card) => card.node),
    );
    const kind = view === "ranked" || view === "time" ? this.kind : null;
    const empty = root.querySelector("#no-spots");
    empty.hidden = spots.length > 0;
    empty.firstElementChild.textContent = EMPTY[kind === null ? view : whyEmpty(result, kind)];
    this.#node.classList.toggle("brief", kind === "" && spots.length > FEW);
    for (const part of root.querySelectorAll("[data-for-kind]")) {
      part.hidden = part.dataset.forKind !== (kind === "" ? "reaction" : kind);
    }
    for (const button of root.querySelectorAll("[data-lists]")) {
      button.setAttribute("aria-pressed", button.dataset.lists === kind);
    }
    root.dispatchEvent(new Event("listed"));
    this.select(this.#listed.includes(this.selected) ? this.selected : null);
  }

  #followPlayer() {
    const { span, playing } = this.#page.player;
    const current = this.#cards.get(span?.key);
    for (const card of this.#cards.values()) {
      if (card.playing || card === current) card.showPlaying(card === current && playing);
    }
    if (playing && current === this.#unheard) this.#unheard = null;
    if (!playing || !current || current === this.selected) return;
    // Highlights move on by themselves, and must not take a half-typed title with them.
    if (!this.#editor.node.querySelector("input:focus") && this.#listed.includes(current))
      this.select(current);
  }
}

function whyEmpty({ hotSpots, transcribed }, kind) {
  if (hotSpots.some((spot) => !kind || spot.kind === kind)) return "dismissedAll";
  return kind === "passage" && !transcribed ? "wordless" : kind || "reaction";
}

/** The API may have set a length that the list does not offer. */
function showLength(select, seconds) {
  if (![...select.options].some(({ value }) => Number(value) === seconds))
    select.add(new Option(`${seconds} s`, seconds));
  select.value = seconds;
}

/** Moves only the nodes that are out of place, since moving one takes the focus from it. */
function placeInOrder(list, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...list.children]) if (!wanted.has(child)) child.remove();
  let next = list.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = next.nextElementSibling;
    else list.insertBefore(node, next);
  }
}
