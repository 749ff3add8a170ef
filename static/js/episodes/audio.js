// Gives the player its sound, and asks for the files that are lacking.

import { post } from "../http.js";

export function keepAudio({ store, player, root, url, canEdit }) {
  const { playback, decoded } = root.dataset;
  let repairing = false;
  let copying = false;

  store.addEventListener("jobs", () => store.result && player.open(playback, store.result.audio));
  // Decoding on demand serves meanwhile, but a copy takes a fifth of the bandwidth.
  player.audio.addEventListener("play", () => {
    if (!canEdit || copying || !player.audio.src.endsWith(decoded)) return;
    copying = true;
    post(playback).catch(() => (copying = false));
  });
  store.watch(({ damaged }) => {
    if (!damaged || !canEdit || repairing) return;
    repairing = true;
    post(`${url}repair`).then(
      () => store.poll(),
      () => (repairing = false),
    );
  });
}
