// The page's copy of the episode: kept fresh by polling, and changed one edit at a time.

import { getJson, post } from "../http.js";
import { toast } from "../toast.js";

const BUSY_POLL_MS = 1000;
const IDLE_POLL_MS = 5000;
const TRIES = 4;

/** Fires "result" when `result` or `partial` has changed, and "jobs" when `jobs` may have. */
export class Store extends EventTarget {
  #url;
  #queue = [];
  #edits = 0;
  #timer = 0;
  #typing = false;
  #pressing = false;
  result = null;
  partial = null;
  jobs = {};

  constructor(url) {
    super();
    this.#url = url;
    // What someone is in the middle of changing must not be refreshed under their hands.
    document.addEventListener("input", () => (this.#typing = true));
    for (const name of ["change", "focusout"]) {
      document.addEventListener(name, () => (this.#typing = false));
    }
    for (const name of ["pointerdown", "pointerup", "pointercancel", "contextmenu"]) {
      document.addEventListener(name, () => (this.#pressing = name === "pointerdown"), true);
    }
    window.addEventListener("beforeunload", (event) => this.#queue.length && event.preventDefault());
  }

  /** Call `listener(result)` whenever there is a new result. */
  watch(listener) {
    this.addEventListener("result", () => this.result && listener(this.result));
  }

  load(state) {
    if (this.#take(state)) this.dispatchEvent(new Event("result"));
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
    const held = this.#typing || this.#pressing || this.#queue.length || edits !== this.#edits;
    this.load(state && !held ? state : { jobs: this.jobs, partial: this.partial });
  }

  #take({ jobs, result, partial = null }) {
    const changed = Boolean(result) || partial?.seconds !== this.partial?.seconds;
    Object.assign(this, { jobs, partial, result: result ? unpack(result) : this.result });
    this.dispatchEvent(new Event("jobs"));
    return changed;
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
      const saved = await this.#send(edit).catch((error) => toast(error.message, "error"));
      this.#queue.shift();
      edit.resolve(Boolean(saved));
    }
    this.dispatchEvent(new Event("result"));
    this.#schedulePoll();
  }

  async #send(edit) {
    for (let tries = 0; tries < TRIES && !edit.clashes; tries++) {
      const body = formData({ ...edit.fields, revision: this.result.revision });
      try {
        return this.#take(await post(`${this.#url}changes/${edit.name}`, body));
      } catch (error) {
        if (error.status !== 409) throw error;
        this.#catchUp(error.data);
      }
    }
    const typed = edit.fields.title ?? edit.fields.name;
    const yours = typed ? `“${typed}”` : "yours";
    throw new Error(`Someone else has just changed this. Their change is shown; ${yours} was not saved.`);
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
  rows.map(([start, end, label, score, speaker, gender]) => ({ start, end, label, score, speaker, gender }));

function unpack(result) {
  const sentences = result.sentences.map(([start, end, text, speaker]) => ({ start, end, text, speaker }));
  return { ...result, events: unpackEvents(result.events), sentences };
}
