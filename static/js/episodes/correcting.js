// Correcting events. While its tab is open, clicks select events and drags along a lane add them.

import { labelName } from "../labels.js";
import { element } from "../timeline/element.js";
import { readSpan, writeSpan } from "./fields.js";
import { labelsOf } from "./lanes.js";

const NEW_EVENT_SECONDS = 2;
// An event narrower than this is zoomed in on, so that its edges can be grabbed.
const GRABBABLE_PIXELS = 15;

export class Corrector {
  #page;
  #form;
  #selected = null;

  constructor(page, list) {
    const { root, store, timeline } = page;
    this.#page = page;
    this.#form = root.querySelector("#event-form");
    timeline.canDraw = (lane) => page.choosingSound || (page.correcting && Boolean(lane?.label));
    timeline.addEventListener("draw", ({ detail: { lane, start, end } }) => {
      if (!page.correcting) return;
      this.#save("add-event", { start, end, label: lane.label, speaker: lane.speaker ?? "" });
    });
    timeline.addEventListener("pick", (event) => this.#picked(event));
    root.addEventListener("tab", ({ detail }) => {
      page.correcting = detail === "correct";
      root.classList.toggle("timeline-drawing", page.correcting);
      this.select(null);
      list.markOnTimeline();
    });
    store.watch((result) => this.#update(result));
    this.#form.addEventListener("submit", (event) => this.#submitted(event));
    this.#form.elements.label.addEventListener("input", () => this.#offerSpeaker());
    root.querySelector("#new-event").addEventListener("click", () => this.#draft());
    root.querySelector("#delete-event").addEventListener("click", () => this.delete());
    root.querySelector("#undo").addEventListener("click", () => this.undo());
  }

  /** Show an event in the form. One without a label is a draft, still to be added. */
  select(event) {
    const { timeline, root, correcting } = this.#page;
    const { label, speaker } = this.#form.elements;
    this.#selected = event;
    this.#form.hidden = !event;
    if (correcting) timeline.selection.set(event, { onChange: (span) => this.#resized(span) });
    if (!event) return;
    writeSpan(this.#form, event);
    label.value = labelName(event.label);
    speaker.value = event.speaker;
    this.#offerSpeaker();
    root.querySelector("#delete-event").hidden = !event.label;
    root.querySelector("#save-event").textContent = event.label ? "Apply" : "Add";
  }

  delete() {
    const old = this.#selected;
    if (!old?.label) return;
    this.select(null);
    this.#page.store.change("delete-event", naming(old), eventsOver(old));
  }

  undo() {
    this.#page.store.change("undo", {});
  }

  #picked(pick) {
    const { correcting, player, timeline } = this.#page;
    const event = pick.detail.item;
    if (!correcting) return;
    this.select(event?.label ? event : null);
    if (!this.#selected) return;
    pick.preventDefault();
    const size = event.end - event.start;
    if (size < GRABBABLE_PIXELS * timeline.pixel)
      timeline.show(event.start - 6 * size, event.end + 6 * size);
    player.play({ start: event.start, end: event.end });
  }

  #draft() {
    const { player, store } = this.#page;
    const end = Math.min(player.time + NEW_EVENT_SECONDS, store.result.duration);
    this.select({ start: Math.max(0, end - NEW_EVENT_SECONDS), end, label: "", speaker: "" });
    this.#form.elements.label.focus();
  }

  #resized(span) {
    const old = this.#selected;
    if (old.label) return this.#save("alter-event", { ...old, ...span }, old);
    Object.assign(old, span);
    writeSpan(this.#form, span);
  }

  #submitted(event) {
    event.preventDefault();
    const span = readSpan(this.#form);
    const { label, speaker } = this.#form.elements;
    const old = this.#selected.label ? this.#selected : null;
    const fields = { ...span, label: this.#labelCalled(label.value), speaker: speaker.value };
    if (span) this.#save(old ? "alter-event" : "add-event", fields, old);
  }

  #save(name, { start, end, label, speaker }, old) {
    const event = { start, end, label, speaker };
    const touched = (result) => [event, old].map((part) => part && eventsOver(part)(result));
    const { store } = this.#page;
    const id = store.result.speakers.find((shown) => shown.name === speaker)?.id ?? "";
    this.select(event);
    store.change(name, { ...event, speaker: id, ...(old && naming(old)) }, touched);
  }

  /** "Music" joins the `music` lane instead of starting one of its own. */
  #labelCalled(typed) {
    const name = typed.trim().replace(/\s+/g, " ");
    const same = (label) => labelName(label).toLowerCase() === name.toLowerCase();
    return labelsOf(this.#page.store.result).find(same) ?? name;
  }

  #offerSpeaker() {
    const { label, speaker } = this.#form.elements;
    speaker.parentElement.hidden =
      this.#labelCalled(label.value) !== "speech" || speaker.length < 2;
  }

  #update(result) {
    const { root } = this.#page;
    const option = (text, value = text) => element("option", { value }, text);
    root
      .querySelector("#labels")
      .replaceChildren(...labelsOf(result).map((label) => option(labelName(label))));
    const { speaker } = this.#form.elements;
    const chosen = speaker.value;
    speaker.replaceChildren(
      option("Unknown", ""),
      ...result.speakers.map(({ name }) => option(name)),
    );
    speaker.value = chosen;
    root.querySelector("#undo").disabled = !result.canUndo;
    root.querySelector("#correction-count").textContent =
      ["", "1 correction"][result.corrections] ?? `${result.corrections} corrections`;
    const old = this.#selected;
    const same = ({ label, start }) => label === old.label && Math.abs(start - old.start) < 0.002;
    if (!old?.label) return;
    const now = result.events.find(same) ?? null;
    // What has been typed into the form stays, unless this very event has changed.
    if (now?.end !== old.end || now.speaker !== old.speaker) this.select(now);
  }
}

const naming = ({ start, label }) => ({ old_start: start, old_label: label });

const eventsOver = (span) => (result) =>
  result.events.filter(
    ({ label, start, end }) => label === span.label && start < span.end && end > span.start,
  );
