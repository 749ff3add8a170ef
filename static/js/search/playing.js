// Plays the hits of a page.

import { Player } from "../timeline/player.js";
import { offerSpans } from "../timeline/spans.js";

const audio = document.querySelector("audio");
if (audio) {
  const player = new Player(audio);
  // While capturing, so that a clip's cuts are known before its button starts the player.
  const followCuts = ({ target }) => {
    const button = target.closest("[data-audio]");
    if (!button) return;
    const parts = JSON.parse(button.dataset.parts ?? "null");
    player.partsOf = (span) => parts?.map(([start, end]) => ({ start, end })) ?? [span];
  };
  document.addEventListener("click", followCuts, { capture: true });
  offerSpans(document, player);
}
