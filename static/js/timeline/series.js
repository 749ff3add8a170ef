// Dense values, such as a waveform, fetched from the server at the resolution of the view.

const SETTLE_MS = 120;

/**
 * `load(start, end, points)` resolves to an object with the `start` and `end` that it covers.
 * The whole recording is kept at low resolution, to draw from while a close-up is on its way.
 */
export class Series extends EventTarget {
  #load;
  #whole = null;
  #detail = null;
  #wanted = "";
  #timer = 0;

  constructor(load) {
    super();
    this.#load = load;
  }

  /** The best data at hand for a view; fires "load" when better data has come. */
  slice({ start, end, duration, width }) {
    const wanted = [start, end, duration, width].join();
    if (wanted !== this.#wanted) {
      this.#wanted = wanted;
      clearTimeout(this.#timer);
      const delay = this.#whole ? SETTLE_MS : 0;
      this.#timer = setTimeout(() => this.#fetch(start, end, duration, width), delay);
    }
    const covered = this.#detail?.from <= start && this.#detail.to >= end;
    return covered ? this.#detail.data : (this.#whole ?? this.#detail?.data);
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
    // The lanes are useful without this data, and the next change of view asks again.
    const data = await this.#load(from, to, points).catch(() => null);
    if (!data) return;
    if (from === 0 && to === duration) this.#whole = data;
    if (wanted === this.#wanted) this.#detail = { from, to, data };
    this.dispatchEvent(new Event("load"));
  }
}

/** A series from a URL that takes `start`, `end` and `points` and answers with JSON. */
export function seriesAt(url) {
  return new Series(async (start, end, points) => {
    const response = await fetch(`${url}?${new URLSearchParams({ start, end, points })}`);
    return response.ok ? response.json() : null;
  });
}
