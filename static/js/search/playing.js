// Plays spans of many recordings through one player.

import { showPlaying } from "../timeline/controls.js";
import { Player } from "../timeline/player.js";

const audio = document.querySelector("audio");
const player = audio && new Player(audio);

for (const button of document.querySelectorAll("[data-audio]")) {
  const span = { start: Number(button.dataset.start), end: Number(button.dataset.end) };
  const show = () => showPlaying(button, player.playing && player.span === span);
  button.addEventListener("click", () => {
    if (player.span === span) return player.toggle();
    if (audio.getAttribute("src") !== button.dataset.audio) audio.src = button.dataset.audio;
    player.play(span);
  });
  player.addEventListener("change", show);
  show();
}
