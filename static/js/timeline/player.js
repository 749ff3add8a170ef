// Playback of a whole recording, one span, or several spans in a row.

import { toast } from "../toast.js";
import { element } from "./element.js";

// A seek may land this far short of where it was sent.
const SEEK_ERROR = 0.005;
const UNNOTICED_WAIT_MS = 300;
const NOT_LOADED = "The audio could not be loaded. Check the connection, then press Play again.";

/**
 * Wraps an <audio> element. It fires "tick" whenever the position changes, "jump" after a seek,
 * and "change" when it starts, stops or moves on to another span.
 */
export class Player extends EventTarget {
  #queue = [];
  #frame = 0;
  #address = null;
  /** While the source is being looked up: the position, and whether to play from there. */
  #pending = null;
  #lookups = 0;
  /** Chromium pauses an element that fails, before it tells of the failure. */
  #wasPlaying = false;
  #failedAt = null;
  #waitingSince = 0;
  #wait = element("p", { class: "notice info" }, "Loading the audio…");
  /** The stretches of a span that are to be heard. It is asked all along, so edits count at once. */
  partsOf = (span) => [span];

  constructor(audio) {
    super();
    this.audio = audio;
    for (const name of ["play", "pause", "ended"]) {
      audio.addEventListener(name, () => this.#changed());
    }
    // Animation frames stop in a hidden tab, where a span must still end.
    audio.addEventListener("timeupdate", () => this.#tick());
    audio.addEventListener("play", () => (this.#wasPlaying = true));
    audio.addEventListener("pause", () => (this.#wasPlaying &&= Boolean(audio.error)));
    audio.addEventListener("error", () => this.#recover());
  }

  get time() {
    return this.#pending?.time ?? this.audio.currentTime;
  }

  get playing() {
    return this.#pending?.playing ?? !this.audio.paused;
  }

  /** Turn to the recording at a playback address, or to none. `source` is where that leads. */
  open(address, source) {
    if (address === this.#address) return;
    this.#address = address;
    this.#queue = [];
    this.#unload({ time: 0, playing: false });
    if (source) this.#use(source);
    else if (address) this.#load();
  }

  /** The span being played, as it was passed in; undefined during free playback. */
  get span() {
    return this.#queue[0];
  }

  seek(time) {
    this.#queue = [];
    this.#jump(time);
  }

  playFrom(time) {
    this.seek(time);
    this.#start();
  }

  /** Play spans ({start, end}) one after another, then stop. */
  play(...spans) {
    this.#queue = spans;
    this.#jump(spans[0].start);
    this.#start();
  }

  toggle() {
    if (this.playing) this.pause();
    else this.#start();
  }

  pause() {
    this.audio.pause();
    if (!this.#pending) return;
    this.#pending.playing = false;
    this.dispatchEvent(new Event("change"));
  }

  /** The default too, which is what the element goes back to when it loads again. */
  setSpeed(rate) {
    this.audio.defaultPlaybackRate = this.audio.playbackRate = rate;
  }

  #unload(pending) {
    this.#pending = pending;
    this.#wasPlaying = false;
    this.#lookups++;
    this.audio.removeAttribute("src");
    this.audio.load();
    this.#changed();
  }

  /**
   * The element gets the address to which the server leads, since the best form may change while
   * it plays. `failed` is one that it has just given up on.
   */
  async #load(query = "", failed = "") {
    const lookup = ++this.#lookups;
    this.#pending.loading = true;
    const headers = { Range: "bytes=0-1", Accept: "application/json" };
    const request = fetch(this.#address + query, { headers, cache: "no-store" });
    const answer = await request.catch(() => null);
    const refusal = answer?.ok ? null : await answer?.json().catch(() => null);
    if (lookup !== this.#lookups) return;
    const playable = answer?.ok && this.audio.canPlayType(answer.headers.get("Content-Type"));
    if (playable && answer.url !== failed) return this.#use(answer.url);
    if (answer?.ok && !query) return this.#load("?converted", failed);
    if (this.playing) toast(refusal?.error ?? NOT_LOADED, "error");
    this.#pending.loading = false;
    this.pause();
  }

  #use(source) {
    const { time, playing } = this;
    this.#pending = null;
    this.audio.src = source;
    this.audio.currentTime = time;
    if (playing) this.#start();
  }

  /** A copy may have left the cache, or the browser may fail on what it thought it could play. */
  #recover() {
    const { time, audio } = this;
    const isNetwork = audio.error.code === MediaError.MEDIA_ERR_NETWORK;
    const failed = isNetwork && time !== this.#failedAt ? "" : audio.src;
    this.#failedAt = time;
    this.#unload({ time, playing: this.#wasPlaying });
    this.#load("", failed);
  }

  #start() {
    if (!this.#address) return;
    if (this.#pending) {
      this.#pending.playing = true;
      // Safari lets an element play later only if it was loaded during a click.
      this.audio.load();
      if (!this.#pending.loading) this.#load();
      return this.#changed();
    }
    // A pause or a new seek rejects the promise; real failures fire "error" on the element.
    this.audio.play().catch(() => {});
  }

  #jump(time) {
    if (this.#pending) this.#pending.time = Math.max(0, time);
    else this.audio.currentTime = Math.max(0, time);
    this.dispatchEvent(new Event("jump"));
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
    this.#tick();
  }

  #tick() {
    if (this.span && (this.time >= this.span.end || this.audio.ended)) return this.#nextSpan();
    const { span, time, playing } = this;
    const part = span && playing && this.partsOf(span).find(({ end }) => end > time);
    if (part === undefined && span) return this.#nextSpan();
    if (part && part.start > time + SEEK_ERROR)
      return part.start < span.end ? this.#jump(part.start) : this.#nextSpan();
    this.dispatchEvent(new Event("tick"));
    this.#showWait();
    cancelAnimationFrame(this.#frame);
    if (this.playing) this.#frame = requestAnimationFrame(() => this.#tick());
  }

  #showWait() {
    const waiting = this.playing && this.audio.readyState < HTMLMediaElement.HAVE_FUTURE_DATA;
    this.#waitingSince = waiting ? this.#waitingSince || performance.now() : 0;
    if (!waiting) this.#wait.remove();
    else if (!this.#wait.isConnected && performance.now() - this.#waitingSince > UNNOTICED_WAIT_MS)
      document.querySelector(".toasts").append(this.#wait);
  }

  #nextSpan() {
    const [finished, ...rest] = this.#queue;
    if (rest.length) return this.play(...rest);
    this.pause();
    this.seek(finished.end);
  }
}
