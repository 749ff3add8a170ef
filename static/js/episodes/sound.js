// Selecting a sound, whose repeats are then sought in the whole library.

import { post } from "../http.js";
import { parseClock } from "../timeline/time.js";
import { toast } from "../toast.js";
import { readSpan, writeSpan } from "./fields.js";

const FIRST_SECONDS = 4;

export function offerSoundSearch(page, list) {
  const { root, player, timeline } = page;
  const form = root.querySelector("#sound-form");

  function select(span) {
    if (!span) return;
    writeSpan(form, span);
    timeline.selection.set(span, { onChange: select });
  }

  root.addEventListener("tab", ({ detail }) => {
    page.choosingSound = detail === "sound";
    root.classList.toggle("timeline-drawing", page.choosingSound || page.correcting);
    if (!page.choosingSound) return list.markOnTimeline();
    const end = Math.min(player.time + FIRST_SECONDS, timeline.duration);
    select({ start: Math.max(0, end - FIRST_SECONDS), end });
  });
  timeline.addEventListener("draw", ({ detail }) => page.choosingSound && select(detail));
  timeline.addEventListener("pick", ({ detail }) => page.choosingSound && select(detail.item));
  form.addEventListener("change", () => {
    // One time is typed before the other, so a wrong order is no error yet.
    const [start, end] = [form.elements.start, form.elements.end].map((x) => parseClock(x.value));
    if (start < end) timeline.selection.set({ start, end }, { onChange: select });
  });
  root.querySelector("#play-sound").addEventListener("click", () => {
    const span = readSpan(form);
    if (span) player.play(span);
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const span = readSpan(form);
    if (!span) return;
    const fields = new FormData();
    for (const edge of ["start", "end"]) fields.set(edge, span[edge]);
    try {
      location.assign((await post(form.action, fields)).location);
    } catch (error) {
      toast(error.message, "error");
    }
  });
}
