// Under an episode's speakers: who the unnamed ones seem to be.

import { Player } from "../timeline/player.js";
import { offerSpans } from "../timeline/spans.js";

export function showPeople({ root, store, player }) {
  const part = root.querySelector("#people");
  const samples = new Player(new Audio());
  let speakers = "";
  let latest = 0;

  async function load() {
    const request = ++latest;
    const response = await fetch(part.dataset.url, { redirect: "error" }).catch(() => null);
    const html = response?.ok && (await response.text());
    if (!html || request !== latest) return;
    samples.pause();
    part.innerHTML = html;
    offerSpans(part, samples);
  }

  store.watch((result) => {
    const now = JSON.stringify([result.analysis, result.speakers]);
    if (now !== speakers) load();
    speakers = now;
  });
  part.addEventListener("saved", () => Promise.all([store.poll(), load()]));
  samples.audio.addEventListener("play", () => player.pause());
  player.audio.addEventListener("play", () => samples.pause());
}
