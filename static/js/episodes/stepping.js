// Steps through the hot spots, or the events of one label or speaker, in order of time.

import { labelName } from "../labels.js";
import { element } from "../timeline/element.js";
import { byTime, labelsOf, shownSpots } from "./lanes.js";

const SAME_TIME = 0.05;

const chapterSpans = ({ chapters }) => chapters.map(({ start, end }) => ({ start, end }));

/** Returns `step(direction)`. `onEvent` hears of each event that is stepped to. */
export function offerStepping({ store, player, root }, onEvent) {
  const choice = root.querySelector("#step-through");
  let lists = new Map();
  let last = null;

  store.watch((result) => {
    const where = (field, value) => result.events.filter((event) => event[field] === value);
    const named = [
      ["spots", "Hot spots", byTime(shownSpots(result, "reaction"))],
      ["passages", "Passages", byTime(shownSpots(result, "passage"))],
      ["chapters", "Chapters", result.chapters.length > 1 ? chapterSpans(result) : []],
      ...labelsOf(result).map((label) => [
        `label ${label}`,
        labelName(label),
        where("label", label),
      ]),
      ...result.speakers.map(({ name }) => [`speaker ${name}`, name, where("speaker", name)]),
    ].filter(([, , spans]) => spans.length);
    const chosen = choice.value;
    lists = new Map(named.map(([value, , spans]) => [value, spans]));
    choice.replaceChildren(
      ...named.map(([value, name]) =>
        element("option", { value, selected: value === chosen }, name),
      ),
    );
  });

  function step(direction) {
    const spans = lists.get(choice.value) ?? [];
    const { time } = player;
    // Hot spots can overlap, so the one stepped to counts for more than where the playhead is.
    const inLast = last && time >= last.start - SAME_TIME && time <= last.end + SAME_TIME;
    const span =
      direction > 0
        ? spans.find(({ start }) => (inLast ? start > last.start : start >= time - SAME_TIME))
        : spans.findLast(({ start }) => start < (inLast ? last.start : time));
    if (!span) return;
    last = span;
    player.play({ ...span });
    if (span.label) onEvent(span);
  }

  root.querySelector("#step-back").addEventListener("click", () => step(-1));
  root.querySelector("#step-on").addEventListener("click", () => step(1));
  return step;
}
