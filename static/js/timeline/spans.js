// Plays spans of many recordings through one player.

import { showPlaying } from "./controls.js";

/** Each button in `root` with `data-audio`, `data-start` and `data-end` plays its span. */
export function offerSpans(root, player) {
  for (const button of root.querySelectorAll("[data-audio]")) {
    const span = { start: Number(button.dataset.start), end: Number(button.dataset.end) };
    const show = () => showPlaying(button, player.playing && player.span === span);
    button.addEventListener("click", () => {
      if (player.span === span) return player.toggle();
      player.open(button.dataset.audio);
      player.play(span);
    });
    player.addEventListener("change", show);
    show();
  }
}
