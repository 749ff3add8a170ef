// The page's keys. templates/episodes/keys.html lists them for the user.

import { copyLink } from "./fields.js";

const TYPING = "input:not([type=checkbox], [type=range]), textarea, select, dialog";
// Controls on which the space bar or the arrows already mean something.
const OWN_KEYS = {
  " ": "button, summary, input",
  ArrowLeft: "input, [role=tab]",
  ArrowRight: "input, [role=tab]",
};

export function listenForKeys(page, { list, corrector, step }) {
  const { player, timeline, store, root } = page;
  const onCard = (action) => () => list.selected && action(list.selected);
  const cutAt = (edge) =>
    onCard((card) => {
      const span = { start: card.spot.start, end: card.spot.end, [edge]: player.time };
      if (span.start < span.end) list.trim(card, span);
    });
  const looking = {
    j: () => list.step(1),
    k: () => list.step(-1),
    n: () => step(1),
    p: () => step(-1),
    h: () => root.querySelector("#play-highlights").click(),
    l: () => copyLink(player.time),
    "?": () => root.querySelector("#keys-dialog").showModal(),
  };
  const editing = {
    s: onCard((card) => list.star(card)),
    x: onCard((card) => list.dismiss(card)),
    t: onCard((card) => {
      const title = card.node.querySelector("[name=title]");
      title.focus();
      if (!card.spot.title) title.select();
    }),
    e: onCard((card) => card.node.querySelector(".script-text").focus()),
    i: cutAt("start"),
    o: cutAt("end"),
    a: () => list.add(),
    delete: () => page.correcting && corrector.delete(),
    backspace: () => page.correcting && corrector.delete(),
  };
  const actions = { ...looking, ...(page.canEdit && editing) };

  // Space presses a control that was reached by keyboard. After a click, it plays or pauses.
  let clicked = false;
  document.addEventListener("pointerdown", () => (clicked = true), true);

  // A list that was chosen from with the mouse gives the keys back to the page.
  document.addEventListener("change", ({ target }) => {
    if (clicked && target.matches("select") && !target.closest("form")) target.blur();
  });

  document.addEventListener("keydown", (event) => {
    const { target } = event;
    const key = event.key?.toLowerCase();
    if (key === "tab" || target.matches("select")) clicked = false;
    if (!store.result || target.closest(TYPING)) return;
    if (target.closest(OWN_KEYS[event.key] ?? TYPING)) {
      if (key !== " " || !clicked) return;
      target.blur();
    }
    if (timeline.handleKey(event)) return;
    const commanded = event.ctrlKey || event.metaKey || event.altKey;
    const undoes = key === "z" && page.correcting && !event.shiftKey;
    const action = undoes ? () => corrector.undo() : !commanded && actions[key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
