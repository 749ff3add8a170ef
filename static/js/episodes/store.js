// The page's copy of the episode: kept fresh by polling, and changed one edit at a time.

import { getJson, postPatiently } from "../http.js";
import { toast } from "../toast.js";
import { activity } from "./activity.js";

const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 5000;
const TRIES = 4;

/** Fires "result" when `result` or `partial` has changed, and "jobs" when `jobs` may have. */
export class Store extends EventTarget {
  #url;
  #queue = [];
  #edits = 0;
  #timer = 0;
  #unannounced = true;
  result = null;
  partial = null;
  jobs = {};

  constructor(url) {
    super();
    this.#url = url;
    activity.addEventListener("idle", () => this.#announce());
    window.addEventListener(
      "beforeunload",
      (event) => this.#queue.length && event.preventDefault(),
    );
  }

  /** Call `listener(result)` whenever there is a new result. */
  watch(listener) {
    this.addEventListener("result", () => this.result && listener(this.result));
  }

  load(state) {
    this.#take(state);
    this.#announce();
    this.#schedulePoll();
  }

  /**
   * Send an edit, and resolve to whether it was saved. `part(result)` picks what it would overwrite:
   * if someone else has changed that meanwhile the edit is refused, and otherwise it is sent again.
   */
  change(name, fields, part = () => null) {
    return new Promise((resolve) => {
      this.#edits++;
      if (this.#queue.push({ name, fields, part, resolve }) === 1) this.#drain();
    });
  }

  async poll() {
    const edits = this.#edits;
    const revision = this.result?.revision ?? "";
    const state = await getJson(`${this.#url}state?revision=${revision}`).catch(() => null);
    // An edit in the making must go out with the revision that its author saw.
    const held = activity.busy || this.#queue.length || edits !== this.#edits;
    this.load(state && !held ? state : { jobs: state?.jobs ?? this.jobs, partial: this.partial });
  }

  #take({ jobs, result, partial = null }) {
    this.#unannounced ||= Boolean(result) || partial?.seconds !== this.partial?.seconds;
    Object.assign(this, { jobs, partial, result: result ? unpack(result) : this.result });
    this.dispatchEvent(new Event("jobs"));
  }

  /** Nothing is redrawn under the user's hands, or between two of their edits. */
  #announce() {
    if (!this.#unannounced || activity.busy || this.#queue.length) return;
    this.#unannounced = false;
    this.dispatchEvent(new Event("result"));
  }

  #schedulePoll() {
    const busy = Object.values(this.jobs).some((job) => job?.active);
    const due = () => (document.hidden && !busy ? this.#schedulePoll() : this.poll());
    clearTimeout(this.#timer);
    this.#timer = setTimeout(due, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  async #drain() {
    while (this.#queue.length) {
      const edit = this.#queue[0];
      const failure = await this.#send(edit).catch((error) => error);
      if (failure) toast(failure.message, "error");
      this.#queue.shift();
      edit.resolve(!failure);
    }
    // Also after a failure, to take back what the page showed in advance.
    this.#unannounced = true;
    this.#announce();
    this.#schedulePoll();
  }

  async #send(edit) {
    for (let tries = 0; tries < TRIES && !edit.clashes; tries++) {
      const body = formData({ ...edit.fields, revision: this.result.revision });
      try {
        return this.#take(await postPatiently(`${this.#url}changes/${edit.name}`, body));
      } catch (error) {
        if (error.status !== 409) throw error;
        this.#catchUp(error.data);
      }
    }
    const typed = edit.fields.title ?? edit.fields.name;
    const yours = typed ? `“${typed}”` : "yours";
    throw new Error(
      `Someone else has just changed this. Their change is shown; ${yours} was not saved.`,
    );
  }

  #catchUp(state) {
    const before = this.result;
    this.#take(state);
    for (const edit of this.#queue) {
      edit.clashes ||= JSON.stringify(edit.part(before)) !== JSON.stringify(edit.part(this.result));
    }
  }
}

export function formData(fields) {
  const data = new FormData();
  for (const [name, value] of Object.entries(fields)) data.append(name, value);
  return data;
}

export const unpackEvents = (rows) =>
  rows.map(([start, end, label, score, speaker, gender]) => ({
    start,
    end,
    label,
    score,
    speaker,
    gender,
  }));

function unpack(result) {
  const sentences = result.sentences.map(([start, end, text, speaker, key]) => ({
    key,
    start,
    end,
    text,
    speaker,
  }));
  const hotSpots = [...result.hotSpots, ...result.passages];
  const byKey = new Map(hotSpots.map((spot) => [spot.key, spot]));
  const best = result.best.map((key, index) => Object.assign(byKey.get(key), { rank: index + 1 }));
  return { ...result, hotSpots, best, events: unpackEvents(result.events), sentences };
}
