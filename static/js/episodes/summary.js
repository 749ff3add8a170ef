// What the episode is about: its first lines, which unfold if there are more.

import { copyText } from "./fields.js";

export function showSummary({ store, root }) {
  const box = root.querySelector("#summary");
  const text = box.querySelector("p");
  const more = box.querySelector("[aria-expanded]");

  function offerMore() {
    more.hidden = !box.classList.contains("open") && text.scrollHeight <= text.clientHeight + 1;
  }

  store.watch(({ summary }) => {
    box.hidden = !summary.trim();
    if (text.textContent === summary) return;
    text.textContent = summary;
    requestAnimationFrame(offerMore);
  });
  new ResizeObserver(offerMore).observe(text);
  more.addEventListener("click", () => {
    const open = box.classList.toggle("open");
    more.setAttribute("aria-expanded", open);
    more.textContent = open ? "Less" : "More";
  });
  box.querySelector("#copy-summary").addEventListener("click", () => copyText(text));
}
