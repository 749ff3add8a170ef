// Time totals for each label, and the speakers with their talk time and gender.

import { labelColour, labelName } from "../labels.js";
import { element } from "../timeline/element.js";
import { length } from "../timeline/time.js";
import { refill } from "./fields.js";
import { labelsOf, speakerColour } from "./lanes.js";

const BOTH = "linear-gradient(90deg, var(--label-speech) 50%, var(--label-music) 50%)";
const GENDERS = { female: "Woman", male: "Man", unknown: "Neither or unknown" };

export function showOverview(page) {
  const { store, root } = page;
  const count = root.querySelector("#speaker-count");
  count?.addEventListener("change", () =>
    store.change("hint-speakers", { count: count.value }, (result) => result.speakerCount),
  );
  const undo = root.querySelector("#undo-speakers");
  undo?.addEventListener("click", () =>
    store.change("undo-speakers", {}, (result) => result.speakerUndo),
  );
  store.watch((result) => {
    root.querySelector("#totals").replaceChildren(...totalRows(result));
    refill(root.querySelector("#speakers"), speakerRows(page, result.speakers));
    root.querySelector("#no-speakers").hidden = result.speakers.length > 0;
    if (!count) return;
    undo.hidden = !result.speakerUndo;
    undo.textContent = `Undo ${result.speakerUndo}`;
    count.value = result.speakerCount ?? "";
    count.parentElement.hidden = !result.speakers.length;
  });
}

function share(name, colour, seconds, whole, ...more) {
  const fraction = whole ? seconds / whole : 0;
  const percent = fraction > 0 && fraction < 0.005 ? "<1%" : `${Math.round(fraction * 100)}%`;
  return element(
    "li",
    {
      class: seconds ? "share" : "share muted",
      style: { "--colour": colour, "--share": fraction },
    },
    element("span", { class: "swatch" }, name),
    element("span", { class: "share-bar" }),
    element("span", { class: "number" }, length(seconds)),
    element("span", { class: "number muted" }, percent),
    more,
  );
}

function totalRows(result) {
  const totals = new Map(Object.entries(result.totals));
  const row = (key, name, colour) =>
    share(
      element("span", { class: "truncate" }, name),
      colour,
      totals.get(key) ?? 0,
      result.duration,
    );
  const both = totals.get("speech_over_music");
  const rows = labelsOf(result)
    .filter((label) => totals.get(label))
    .flatMap((label) => [
      row(label, labelName(label), labelColour(label)),
      ...(label === "music" && both ? [row("speech_over_music", "Speech over music", BOTH)] : []),
    ]);
  const absent = labelsOf(result).filter((label) => !totals.get(label));
  const note = `Not found: ${absent.map(labelName).join(", ")}`;
  return absent.length ? [...rows, element("li", { class: "not-found help" }, note)] : rows;
}

function speakerRows({ store, canEdit }, speakers) {
  const talk = speakers.reduce((sum, { seconds }) => sum + seconds, 0);
  // An edit is refused if someone else has renamed one of its speakers, or changed whose talk it is.
  const change = (name, fields, ...involved) =>
    store.change(name, fields, (result) =>
      involved.map(({ id }) => {
        const now = result.speakers.find((other) => other.id === id);
        return now && [now.named && now.name, Math.round(now.seconds)];
      }),
    );
  return speakers.map((speaker, index) => {
    const merge = (other) =>
      change("merge-speakers", { speaker: speaker.id, into: other.id }, speaker, other);
    const rename = (name) => {
      const other = speakers.find((other) => other !== speaker && other.name === name.trim());
      return other ? merge(other) : change("name-speaker", { speaker: speaker.id, name }, speaker);
    };
    const separate = () => change("separate-speakers", { speaker: speaker.id }, speaker);
    const name = canEdit
      ? nameField(speaker, index, rename)
      : element("span", { class: "truncate" }, speaker.name);
    const correct = (gender) =>
      change("correct-speaker-gender", { speaker: speaker.id, gender }, speaker);
    const gender = genderMenu(speaker, canEdit && correct);
    const merging = canEdit && mergeMenu(speaker, speakers, merge, separate);
    return share(name, speakerColour(index), speaker.seconds, talk, gender, merging);
  });
}

function nameField({ name }, index, rename) {
  return element("input", {
    class: "speaker-name",
    value: name,
    list: "people-names",
    maxlength: 80,
    title: "Type a name",
    "aria-label": `Name of ${name}`,
    "data-focus": `speaker-${index}`,
    onfocus: ({ target }) => target.select(),
    onchange: ({ target }) => rename(target.value),
  });
}

function genderMenu({ name, gender, corrected, named }, correct) {
  const text = GENDERS[gender] ?? "Unknown";
  const title = corrected ? "Corrected" : "As the voice sounds";
  if (!correct) return element("span", { class: corrected ? "" : "muted", title }, text);
  const items = Object.entries(GENDERS).map(([value, text]) => item(text, () => correct(value)));
  if (corrected) items.push(item("As detected", () => correct("")));
  if (named) items.push(element("p", { class: "help" }, "This holds in all their programmes."));
  const look = `button quiet small${corrected ? " corrected" : ""}`;
  return menu({ class: look, title, "aria-label": `Gender of ${name}: ${text}` }, text, items);
}

function mergeMenu(speaker, speakers, merge, separate) {
  const items = speakers
    .filter((other) => other !== speaker)
    .map((other) => item(`Merge into ${other.name}`, () => merge(other)));
  if (speaker.merged) items.push(item("Separate the merged speakers", separate));
  if (!items.length) return null;
  return menu({ class: "button quiet small", "aria-label": `Merge ${speaker.name}` }, "Merge", items);
}

function menu(attributes, text, items) {
  return element(
    "details",
    { class: "menu" },
    element("summary", attributes, text),
    element("div", { class: "menu-items" }, items),
  );
}

function item(text, onclick) {
  return element("button", { type: "button", onclick }, element("span", { class: "truncate" }, text));
}
