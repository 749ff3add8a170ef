// The chapters: each can be played, and an editor can retitle, move, add and remove them.

import { element, iconButton } from "../timeline/element.js";
import { clock, length, parseClock } from "../timeline/time.js";
import { toast } from "../toast.js";
import { refill } from "./fields.js";

// A new chapter starts with the sentence that is being said, unless that began this long ago.
const SNAP_SECONDS = 5;

export function showChapters(page) {
  const { store, player, root } = page;
  const list = root.querySelector("#chapters");
  const reset = root.querySelector("#reset-chapters");

  function follow() {
    const current = store.result?.chapters.findLastIndex(({ start }) => start <= player.time + 0.05);
    [...list.children].forEach((row, index) => row.classList.toggle("current", index === current));
  }

  store.watch(({ chapters, timestampsWarning }) => {
    root.querySelector("#timestamps-warning").textContent = timestampsWarning;
    refill(
      list,
      chapters.map((chapter) => row(page, chapter)),
    );
    if (reset) reset.disabled = !chapters.some(({ pinned }) => pinned);
    follow();
  });
  player.addEventListener("tick", follow);
  root.querySelector("#add-chapter")?.addEventListener("click", async () => {
    const { time } = player;
    const said = store.result.sentences.find(({ start, end }) => start <= time && time < end);
    const start = said && time - said.start < SNAP_SECONDS ? said.start : time;
    await store.change("add-chapter", { start });
  });
  reset?.addEventListener("click", () => {
    if (confirm("Go back to the suggested chapters? The titles and starts that were set are lost."))
      store.change("reset-chapters", {}, (result) => result.chapters.filter((x) => x.titled));
  });
}

function row({ store, player, canEdit }, chapter) {
  const { key, start, end, title, titled } = chapter;
  const change = (name, fields) =>
    store.change(name, { key, ...fields }, ({ chapters }) => {
      const now = chapters.find((other) => other.key === key);
      return [now?.start, now?.titled && now.title];
    });
  const move = ({ target }) => {
    const time = parseClock(target.value);
    if (!Number.isNaN(time)) return change("move-chapter", { start: time });
    toast("Write a time as 1:05.5, or in seconds.", "error");
    target.value = clock(start);
  };
  const field = (name, attributes) =>
    element("input", { "data-focus": `${name}-${key}`, autocomplete: "off", ...attributes });
  const time =
    canEdit && start
      ? field("start", {
          class: "in-place number",
          value: clock(start),
          "aria-label": `Start of ${title}`,
          onchange: move,
        })
      : element("span", { class: "number" }, clock(start));
  const name = canEdit
    ? field("title", {
        class: titled ? "in-place" : "in-place draft",
        value: title,
        maxlength: 255,
        title: titled ? "Clear it to get the draft back" : "A draft title; type your own",
        "aria-label": `Title of the chapter at ${clock(start)}`,
        onchange: ({ target }) => change("name-chapter", { title: target.value }),
      })
    : element("span", {}, title);
  return element(
    "li",
    { class: "chapter" },
    iconButton("play", `Play ${title}`, () => player.playFrom(start)),
    time,
    name,
    element("span", { class: "number muted small" }, length(end - start)),
    canEdit &&
      start > 0 &&
      iconButton("minus", `Join ${title} to the chapter before`, () => change("remove-chapter")),
  );
}
