// Dense values, such as a waveform, fetched from the server at the resolution of the view.

import { getJson } from "../http.js";

const SETTLE_MS = 120;

/**
 * The URL takes `start`, `end` and `points`, and answers with a `start`, a `step` and values.
 * The whole recording is kept at low resolution, to draw from while a close-up is on its way.
 */
class Series extends EventTarget {
  #url;
  #detail = null;
  #wanted = "";
  #timer = 0;
  whole = null;

  constructor(url) {
    super();
    this.#url = url;
  }

  /** The best data at hand for a view; fires "load" when better data has come. */
  slice({ start, end, duration, width }) {
    const wanted = [start, end, duration, width].join();
    if (wanted !== this.#wanted) {
      this.#wanted = wanted;
      clearTimeout(this.#timer);
      const delay = this.whole ? SETTLE_MS : 0;
      this.#timer = setTimeout(() => this.#fetch(start, end, duration, width), delay);
    }
    const covered = this.#detail?.from <= start && this.#detail.to >= end;
    return covered ? this.#detail.data : (this.whole ?? this.#detail?.data);
  }

  /** Fetch again at the next draw, because the server has more. */
  refresh() {
    this.#wanted = "";
  }

  async #fetch(start, end, duration, width) {
    const wanted = this.#wanted;
    const margin = (end - start) / 2;
    const [from, to] = [Math.max(0, start - margin), Math.min(duration, end + margin)];
    const points = Math.ceil((width * (to - from)) / (end - start));
    const query = new URLSearchParams({ start: from, end: to, points });
    // The lanes are useful without this data, and the next change of view asks again.
    const data = await getJson(`${this.#url}?${query}`).catch(() => null);
    if (!data) return;
    if (from === 0 && to === duration) this.whole = data;
    if (wanted === this.#wanted) this.#detail = { from, to, data };
    this.dispatchEvent(new Event("load"));
  }
}

export const seriesAt = (url) => new Series(url);
