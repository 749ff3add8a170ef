// The card's Video button: choose a shape, preview the clip, render it and download it.

import { getJson, post, posting } from "../http.js";
import { Preview } from "./preview.js";

const POLL_MS = 700;
const ACTIVE = ["queued", "running"];

export class VideoDialog {
  #dialog;
  #form;
  #preview;
  #spot = null;
  #videos = [];
  #poll = 0;
  #problem = "";

  constructor(page, list) {
    const dialog = (this.#dialog = page.root.querySelector("#video-dialog"));
    this.#form = dialog.querySelector("form");
    this.#preview = new Preview(dialog, page);
    page.root.addEventListener("click", ({ target }) => {
      if (target.closest("[data-video]")) this.#attempt(() => this.#open(list.selected, page.player));
    });
    dialog.addEventListener("close", () => this.#closed());
    this.#form.addEventListener("input", ({ target }) => {
      if (target.name === "shape") this.#attempt(() => this.#choose(target.value));
      else this.#show();
    });
    this.#form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#attempt(() => this.#render());
    });
    this.#part("cancel")?.addEventListener("click", () => this.#attempt(() => this.#cancel()));
    this.#letDrag(dialog.querySelector(".video-source"));
  }

  #part(name) {
    return this.#dialog.querySelector(`[data-part=${name}]`);
  }

  get #url() {
    return `${this.#dialog.dataset.url}${this.#spot.key}/`;
  }

  get #crop() {
    const { framing, crop } = this.#form.elements;
    return framing.value === "crop" ? Number(crop.value) : null;
  }

  /** The one in the chosen shape. */
  get #video() {
    return this.#videos.find(({ shape }) => shape === this.#form.elements.shape.value);
  }

  async #open(card, player) {
    if (this.#dialog.open) return;
    if (player.playing) player.toggle();
    [this.#videos, this.#problem] = [[], ""];
    this.#form.reset();
    this.#dialog.showModal();
    this.#show();
    // A title or an edge may still be on its way to the server.
    do {
      await new Promise((resolve) => setTimeout(resolve));
      await Promise.allSettled(posting);
    } while (posting.size);
    if (!this.#dialog.open) return;
    const spot = (this.#spot = card.spot);
    const { usualShape } = await this.#refresh();
    const shape = this.#form.elements.shape.value || (this.#videos[0]?.shape ?? usualShape);
    if (spot === this.#spot) await this.#choose(shape);
  }

  #closed() {
    clearTimeout(this.#poll);
    this.#preview.close();
    this.#spot = null;
    document.body.dispatchEvent(new Event("videos-changed"));
  }

  async #choose(shape) {
    if (!this.#spot) return;
    const { elements } = this.#form;
    elements.shape.value = shape;
    const crop = this.#video?.crop ?? null;
    elements.framing.value = crop === null ? "fit" : "crop";
    elements.crop.value = crop ?? 0.5;
    this.#show();
    await this.#preview.load(this.#spot, this.#url, shape);
  }

  #render() {
    const body = new FormData();
    body.append("shape", this.#form.elements.shape.value);
    body.append("crop", this.#crop ?? "");
    return this.#refresh(post(this.#url, body));
  }

  async #cancel() {
    await post(this.#video.cancel);
    await this.#refresh();
  }

  async #refresh(answer = getJson(this.#url)) {
    const spot = this.#spot;
    try {
      const state = await answer;
      if (spot === this.#spot) this.#videos = state.videos;
      return state;
    } finally {
      clearTimeout(this.#poll);
      if (this.#spot && this.#videos.some(({ state }) => ACTIVE.includes(state))) {
        this.#poll = setTimeout(() => this.#attempt(() => this.#refresh()), POLL_MS);
      }
    }
  }

  async #attempt(action) {
    try {
      await action();
      this.#problem = "";
    } catch (error) {
      if (error.name === "AbortError") return;
      this.#problem = error.message;
    }
    this.#show();
  }

  #show() {
    const { board } = this.#preview;
    const active = ACTIVE.includes(this.#video?.state);
    const video = active || this.#video?.crop === this.#crop ? this.#video : undefined;
    const done = video?.state === "done";
    const fills = !board?.source || board.picture.slice(2).join() === board.size.join();
    this.#part("framing").hidden = fills;
    this.#part("framing").disabled = active;
    this.#part("placing").hidden = this.#crop === null;
    this.#say("warning", ((done ? video : board)?.warnings ?? []).join(" "));
    this.#say("error", this.#problem || video?.error);
    Object.assign(this.#part("download"), { hidden: !done, href: video?.url ?? "" });
    const working = this.#part("working");
    working.hidden = !active;
    working.firstElementChild.textContent = video?.stage ?? "";
    working.lastElementChild.value = video?.progress ?? 0;
    if (this.#part("render")) {
      Object.assign(this.#part("render"), { hidden: active || (done && !video.is_old), disabled: !board });
      this.#part("cancel").hidden = !active;
    }
    this.#preview.crop = this.#crop;
    this.#preview.draw();
  }

  #say(name, text) {
    Object.assign(this.#part(name), { hidden: !text, textContent: text ?? "" });
  }

  #letDrag(picture) {
    const place = (event) => {
      if (this.#part("framing").disabled) return;
      if (event.type === "pointerdown") picture.setPointerCapture(event.pointerId);
      else if (!picture.hasPointerCapture(event.pointerId)) return;
      this.#form.elements.crop.value = this.#preview.placeAt(event);
      this.#show();
    };
    picture.addEventListener("pointerdown", place);
    picture.addEventListener("pointermove", place);
  }
}
