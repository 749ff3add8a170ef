// Plays a hot spot as its video will look, to the sound of the page's own player.

import { getJson } from "../http.js";
import { clamp, clock } from "../timeline/time.js";
import { Screen, cropOf } from "./screen.js";

const DRIFT_SECONDS = 0.25;
const STILL_SECONDS = 2;

export class Preview {
  #player;
  #original;
  #screen;
  #part;
  #source;
  #footage = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  #loading = new AbortController();
  #spot = null;
  #url;
  #still;
  #stillAt;
  #seconds = 0;
  board = null;
  crop = null;

  constructor(dialog, { player, root }) {
    this.#player = player;
    this.#original = root.dataset.original;
    this.#part = (name) => dialog.querySelector(`[data-part=${name}]`);
    this.#source = dialog.querySelector(".video-source img");
    const canvas = dialog.querySelector("canvas");
    this.#screen = new Screen(canvas);
    this.frame = canvas.parentElement;
    for (const node of [canvas, this.#part("play")]) {
      node.addEventListener("click", () => this.#toggle());
    }
    this.#part("time").addEventListener("input", ({ target }) => this.#scrub(Number(target.value)));
    player.addEventListener("tick", () => this.#follow());
    // A cut may be too short to be noticed as drift.
    player.addEventListener("jump", () => this.board?.source && (this.#footage.currentTime = player.time));
    this.#source.addEventListener("load", () => this.draw());
    this.#footage.addEventListener("seeked", () => this.draw());
  }

  /** Throws what the server refuses, and an AbortError once another has been asked for. */
  async load(spot, url, shape) {
    this.#loading.abort();
    const { signal } = (this.#loading = new AbortController());
    this.frame.setAttribute("aria-busy", true);
    const still = Object.assign(new Image(), { src: `${url}still.jpg?shape=${shape}` });
    const board = await getJson(`${url}storyboard?shape=${shape}`, { signal });
    await still.decode().catch(() => Promise.reject(new Error("The preview could not be loaded.")));
    if (signal.aborted) throw new DOMException("", "AbortError");
    if (spot !== this.#spot) this.#seconds = board.phrases[0]?.starts.at(-1) ?? 0;
    [this.#spot, this.#url, this.#still, this.#stillAt, this.board] = [spot, url, still, null, board];
    if (board.source && !this.#footage.src) this.#footage.src = this.#original;
    this.#part("time").max = this.#duration;
    this.#screen.load(board);
    this.frame.removeAttribute("aria-busy");
    this.#follow();
  }

  close() {
    this.#loading.abort();
    if (this.#isPlaying) this.#player.toggle();
    this.#footage.pause();
    this.#spot = this.board = null;
    this.#screen.load(null);
  }

  draw() {
    if (!this.board) return;
    const moving = this.#footage.videoWidth && this.#footage.readyState >= 2 && this.#footage;
    const whole = this.#source.complete && this.#source.naturalWidth && this.#source;
    const picture = this.board.source && (moving || whole);
    this.#screen.draw(this.#seconds, { still: this.#still, picture, crop: this.crop });
    if (!this.board.source) return;
    const [left, top, width, height] = cropOf(this.board, this.crop).map((x) => `${100 * x}%`);
    Object.assign(this.#source.nextElementSibling.style, { left, top, width, height });
  }

  /** Where the frame lies when its middle is under the pointer. */
  placeAt({ clientX, clientY }) {
    const box = this.#source.getBoundingClientRect();
    const [, , width, height] = cropOf(this.board, 0);
    const [at, size] =
      width < 1 ? [(clientX - box.left) / box.width, width] : [(clientY - box.top) / box.height, height];
    return clamp((at - size / 2) / (1 - size), 0, 1);
  }

  get #isPlaying() {
    return Boolean(this.#spot) && this.#player.playing;
  }

  get #duration() {
    const { start, end, at } = this.board.parts.at(-1);
    return at + end - start;
  }

  /** The parts that are still to play so far into the clip, in the recording's time. */
  #rest(seconds) {
    const { parts } = this.board;
    return parts
      .slice(parts.findLastIndex(({ at }) => at <= seconds))
      .map(({ start, end, at }) => ({ key: this.#spot.key, start: start + Math.max(0, seconds - at), end }));
  }

  #toggle() {
    if (!this.#spot) return;
    if (this.#isPlaying) return this.#player.toggle();
    const resumes = Math.abs(this.#player.time - this.#rest(this.#seconds)[0].start) < DRIFT_SECONDS;
    const from = resumes && this.#seconds < this.#duration - DRIFT_SECONDS ? this.#seconds : 0;
    this.#player.play(...this.#rest(from));
  }

  #scrub(seconds) {
    if (!this.#spot) return;
    this.#seconds = seconds;
    if (this.#isPlaying) this.#player.play(...this.#rest(seconds));
    else this.#player.seek(this.#rest(seconds)[0].start);
  }

  #follow() {
    if (!this.#spot) return;
    if (this.#isPlaying) {
      const played = ({ start, end }) => clamp(this.#player.time - start, 0, end - start);
      this.#seconds = this.board.parts.reduce((sum, part) => sum + played(part), 0);
    }
    this.#part("play").textContent = this.#isPlaying ? "Pause" : "Play";
    this.#part("time").value = this.#seconds;
    this.#part("clock").textContent = `${clock(this.#seconds)} / ${clock(this.#duration)}`;
    if (this.board.source) this.#followWithPictures(this.#rest(this.#seconds)[0].start);
    this.draw();
  }

  /** Where the browser cannot play the original, the server sends a picture now and then. */
  #followWithPictures(time) {
    const footage = this.#footage;
    const at = footage.videoWidth ? 0 : this.#seconds - (this.#seconds % STILL_SECONDS);
    if (at !== this.#stillAt && (this.#stillAt === null || this.#source.complete)) {
      this.#stillAt = at;
      this.#source.src = `${this.#url}source.jpg?shape=wide&at=${at}`;
    }
    if (footage.error) return;
    const astray = Math.abs(footage.currentTime - time) > DRIFT_SECONDS;
    if (astray && !(footage.seeking && this.#isPlaying)) footage.currentTime = time;
    if (!this.#isPlaying) footage.pause();
    else if (footage.paused) footage.play().catch(() => {});
  }
}
