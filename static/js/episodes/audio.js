// What the player plays: the playback copy or, while a job is making that, the original.

import { post } from "../http.js";

export function keepAudio({ store, player, root, url, canEdit }) {
  const { audio } = player;
  let repairing = false;

  function choose() {
    if (!store.result) return;
    const source = store.jobs.playback ? root.dataset.original : root.dataset.playback;
    // Changing it would interrupt the listener, so that waits for a pause.
    if (audio.getAttribute("src") === source || (player.playing && !audio.error)) return;
    const { currentTime } = audio;
    audio.src = source;
    audio.currentTime = currentTime;
  }

  store.addEventListener("jobs", choose);
  store.watch(({ damaged }) => {
    if (!damaged || !canEdit || repairing) return;
    repairing = true;
    post(`${url}repair`).then(
      () => store.poll(),
      () => (repairing = false),
    );
  });
}
