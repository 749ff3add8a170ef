// "Play highlights", and the downloads that need starred hot spots.

import { length } from "../timeline/time.js";
import { byTime, shownSpots } from "./lanes.js";
import { joined, secondsOf } from "./parts.js";

const seconds = (spots) => secondsOf(joined(...spots.map(({ parts }) => parts)));

const candidates = (result, kind) =>
  shownSpots(result).filter((spot) => !kind || spot.starred || spot.kind === kind);

/** The best hot spots that fit in the time, starred ones first, in the order they were said. */
function highlights(result, kind, limit) {
  const chosen = [];
  for (const spot of candidates(result, kind).toSorted((a, b) => b.starred - a.starred)) {
    if (!chosen.length || seconds([...chosen, spot]) <= limit) chosen.push(spot);
  }
  let heard = 0;
  const keyed = chosen.flatMap(({ key, parts }) => parts.map((part) => ({ ...part, key })));
  return byTime(keyed).flatMap(({ key, start, end }) => {
    const span = { key, start: Math.max(start, heard), end, highlight: true };
    heard = Math.max(heard, end);
    return span.start < end ? [span] : [];
  });
}

export function offerHighlights({ store, player, root }, list) {
  const button = root.querySelector("#play-highlights");
  const minutes = root.querySelector("#highlight-minutes");
  const running = () => player.playing && player.span?.highlight;

  button.addEventListener("click", () => {
    if (running()) player.toggle();
    else player.play(...highlights(store.result, list.kind, minutes.value * 60));
  });
  player.addEventListener("change", () => {
    button.textContent = running() ? "Stop highlights" : "Play highlights";
  });
  root.addEventListener("listed", () => {
    button.disabled = minutes.disabled = !candidates(store.result, list.kind).length;
  });
  store.watch((result) => {
    const starred = shownSpots(result).filter((spot) => spot.starred);
    for (const part of root.querySelectorAll("[data-needs-stars]")) part.hidden = !starred.length;
    root.querySelector("#stars-missing").hidden = starred.length > 0;
    root.querySelector("#starred-count").textContent =
      `${starred.length} starred · ${length(seconds(starred))}`;
  });
}
