// Keeps the list current by polling, without disturbing an open menu or the keyboard's focus.

import { getJson } from "../http.js";

const BUSY_MS = 1000;
const IDLE_MS = 5000;
const TYPING_MS = 250;

export class LiveList {
  #url;
  #timer;
  #request;

  constructor(filters) {
    this.#url = filters.dataset.rows;
    filters.addEventListener("input", () => this.#filter(filters));
    filters.addEventListener("submit", (event) => event.preventDefault());
    document.addEventListener("visibilitychange", () => document.hidden || this.refresh());
    this.#schedule(BUSY_MS);
  }

  async refresh() {
    clearTimeout(this.#timer);
    this.#request?.abort();
    this.#request = new AbortController();
    const offline = document.getElementById("offline");
    try {
      const options = { signal: this.#request.signal };
      const { html, active } = await getJson(this.#url + location.search, options);
      show(html);
      offline.hidden = true;
      this.#schedule(active ? BUSY_MS : IDLE_MS);
    } catch (error) {
      if (error.name === "AbortError") return;
      Object.assign(offline, { hidden: false, textContent: error.message });
      this.#schedule(IDLE_MS);
    }
  }

  #schedule(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => document.hidden || this.refresh(), delay);
  }

  #filter(filters) {
    const chosen = [...new FormData(filters)].filter(([, value]) => value);
    history.replaceState(null, "", chosen.length ? `?${new URLSearchParams(chosen)}` : location.pathname);
    this.#request?.abort();
    this.#schedule(TYPING_MS);
  }
}

function show(html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  for (const fresh of [...template.content.children]) {
    const shown = document.getElementById(fresh.id);
    if (fresh.id === "recordings") showRows(shown, [...fresh.children]);
    else morph(shown, fresh);
  }
}

function showRows(list, rows) {
  const ids = new Set(rows.map((row) => row.id));
  for (const row of [...list.children]) if (!ids.has(row.id)) row.remove();
  rows.forEach((row, index) => {
    const shown = document.getElementById(row.id);
    if (shown) morph(shown, row);
    else list.insertBefore(row, list.children[index] ?? null);
  });
}

/** Make `shown` equal `fresh`, keeping the nodes that are the same. */
function morph(shown, fresh) {
  if (shown.nodeName === "DETAILS" && fresh.nodeName === "DETAILS") fresh.open = shown.open;
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeName !== fresh.nodeName || shown.nodeType !== Node.ELEMENT_NODE) {
    shown.replaceWith(fresh);
    return;
  }
  for (const name of shown.getAttributeNames()) if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((node, index) => (before[index] ? morph(before[index], node) : shown.append(node)));
  before.slice(after.length).forEach((node) => node.remove());
}
