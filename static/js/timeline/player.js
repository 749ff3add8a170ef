// Playback of a whole recording, one span, or several spans in a row.

import { toast } from "../toast.js";

// A seek may land this far short of where it was sent.
const SEEK_ERROR = 0.005;

/**
 * Wraps an <audio> element. It fires "tick" whenever the position changes, "jump" after a seek,
 * and "change" when it starts, stops or moves on to another span.
 */
export class Player extends EventTarget {
  #queue = [];
  #frame = 0;
  #asked = false;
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
    audio.addEventListener("error", () => this.#failed());
  }

  get time() {
    return this.audio.currentTime;
  }

  get playing() {
    return !this.audio.paused;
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
    if (this.playing) this.audio.pause();
    else this.#start();
  }

  /** The default too, which is what the element goes back to when it loads again. */
  setSpeed(rate) {
    this.audio.defaultPlaybackRate = this.audio.playbackRate = rate;
  }

  #failed() {
    if (!this.#asked) return;
    this.audio.pause();
    this.#changed();
    toast("The audio could not be loaded. Check the connection, then press Play again.", "error");
  }

  #start() {
    this.#asked = true;
    // An element that has failed stays dead until it is loaded again.
    if (this.audio.error) {
      const { time } = this;
      this.audio.load();
      this.audio.currentTime = time;
    }
    // A pause or a new seek rejects the promise; real failures fire "error" on the element.
    this.audio.play().catch(() => {});
  }

  #jump(time) {
    this.audio.currentTime = Math.max(0, time);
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
    cancelAnimationFrame(this.#frame);
    if (this.playing) this.#frame = requestAnimationFrame(() => this.#tick());
  }

  #nextSpan() {
    const [finished, ...rest] = this.#queue;
    if (rest.length) return this.play(...rest);
    this.audio.pause();
    this.seek(finished.end);
  }
}
