// Stars the hot spots among the hits, through the change that their episode's page sends.

import { formData } from "../episodes/store.js";
import { postPatiently } from "../http.js";
import { toast } from "../toast.js";

const TRIES = 4;
// One at a time, so that the last press is the one that lasts.
let queue = Promise.resolve();

async function save({ dataset }, starred) {
  for (let tries = 1; ; tries++) {
    const body = formData({ key: dataset.key, revision: dataset.revision, starred });
    try {
      const { result } = await postPatiently(dataset.url, body);
      return noteRevision(dataset.url, result);
    } catch (error) {
      if (error.status !== 409 || !error.data.result || tries === TRIES) throw error;
      // A star overwrites nothing else, so it is sent again whatever has changed.
      const { result } = error.data;
      if (!result.best.includes(Number(dataset.key))) {
        throw new Error("That hot spot is no longer there. Search again.");
      }
      noteRevision(dataset.url, result);
    }
  }
}

const stars = [...document.querySelectorAll(".spot-star")];

function noteRevision(url, { revision }) {
  for (const { dataset } of stars) if (dataset.url === url) dataset.revision = revision;
}

for (const star of stars) {
  const isPressed = () => star.getAttribute("aria-pressed") === "true";
  let saved = isPressed();
  star.addEventListener("click", ({ detail }) => {
    // A double click counts once, also while its first half still waits for its turn.
    if (detail > 1) return;
    const starred = !isPressed();
    star.setAttribute("aria-pressed", starred);
    queue = queue
      .then(() => save(star, starred))
      .then(
        () => (saved = starred),
        (error) => {
          star.setAttribute("aria-pressed", saved);
          toast(error.message, "error");
        },
      );
  });
}

// A page that was kept alive for Back does not know what was starred since.
addEventListener("pageshow", ({ persisted }) => persisted && stars.length && location.reload());
