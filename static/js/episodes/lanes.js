// What the episode's timeline shows.

import { labelColour, labelName } from "../labels.js";
import { groupBy } from "../lists.js";
import { seriesAt } from "../timeline/series.js";
import { unpackEvents } from "./store.js";

const SPEAKER_COLOURS = 6;
const HEIGHTS = { waveform: 72, hotSpots: 30, label: 24, empty: 19, speaker: 18, curve: 36 };

export const speakerColour = (index) => `var(--series-${(index % SPEAKER_COLOURS) + 1})`;

export const KINDS = { reaction: "Hot spot", passage: "Passage" };

/** Best first, of one `kind` or of both. */
export const shownSpots = (result, kind) => result.best.filter((spot) => !kind || spot.kind === kind);

export const headingOf = (spot) => spot.title || spot.draftTitle;

export const byTime = (spans) => spans.toSorted((a, b) => a.start - b.start);

/** The detector's labels, then any that people added, then silence. */
export function labelsOf({ thresholds = [], events }) {
  const labels = new Set([...thresholds, ...events].map(({ label }) => label));
  labels.delete("silence");
  return [...labels, "silence"];
}

export function drawLanes({ store, timeline, root, url }) {
  const waveform = seriesAt(root.dataset.peaks);
  const toggles = {
    scores: root.querySelector("#plot-scores"),
    features: root.querySelector("#plot-features"),
  };
  let curves = {};
  let correcting = false;

  function draw() {
    const { result, partial } = store;
    const lanes = [{ height: HEIGHTS.waveform, series: waveform }];
    if (result) lanes.push(...resultLanes(result), ...curveLanes(result));
    else lanes.push(...labelLanes({ ...partial, events: unpackEvents(partial?.events ?? []) }));
    // A lane in which nothing was found is of use only to draw in.
    timeline.setLanes(lanes.filter(({ items, label }) => (correcting && label) || items?.length !== 0));
  }

  function curveLanes({ analysis, thresholds, features }) {
    if (curves.analysis !== analysis) {
      curves = {
        analysis,
        scores: seriesAt(`${url}curves/scores`),
        features: seriesAt(`${url}curves/features`),
      };
    }
    toggles.features.parentElement.hidden = !features.length;
    const scoreLanes = thresholds.map(({ label, value }) => ({
      name: `${labelName(label)} score`,
      color: labelColour(label),
      series: curves.scores,
      curve: label,
      threshold: value,
    }));
    const featureLanes = features.map((curve) => ({
      name: curve.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase()),
      color: "var(--text-muted)",
      series: curves.features,
      curve,
    }));
    return [
      ...(toggles.scores.checked ? scoreLanes : []),
      ...(toggles.features.checked ? featureLanes : []),
    ].map((lane) => ({ ...lane, height: HEIGHTS.curve }));
  }

  let complete = false;
  store.addEventListener("result", () => {
    const analysed = store.result ? Infinity : (store.partial?.seconds ?? 0);
    const duration = store.result?.duration ?? Math.max(Number(root.dataset.duration), analysed);
    if (!complete) waveform.refresh();
    complete = Boolean(store.result);
    timeline.setDuration(duration, analysed);
    draw();
  });
  root.addEventListener("tab", ({ detail }) => {
    correcting = detail === "correct";
    draw();
  });
  Object.values(toggles).forEach((toggle) => toggle.addEventListener("change", draw));
}

function resultLanes(result) {
  const lanes = [
    chapterLane(result),
    { ...spotLane(result, "reaction"), color: "var(--hot)", height: HEIGHTS.hotSpots },
    { ...spotLane(result, "passage"), color: "var(--accent)", height: HEIGHTS.label },
    ...labelLanes(result),
  ];
  if (!result.changePoints.length) return lanes;
  return [
    ...lanes,
    { name: "Change points", color: "var(--text-muted)", marks: result.changePoints },
  ];
}

/** A lone chapter says nothing, so it gets no lane. */
function chapterLane({ chapters }) {
  const items = (chapters.length > 1 ? chapters : []).map(({ start, end, title }, index) => ({
    start,
    end,
    number: index + 1,
    name: title,
    opacity: index % 2 ? 0.2 : 0.35,
  }));
  return { name: "Chapters", color: "var(--text-muted)", height: HEIGHTS.label, items };
}

function spotLane(result, kind) {
  const items = shownSpots(result, kind).map((spot) => ({
    start: spot.start,
    end: spot.end,
    whole: spot,
    key: spot.key,
    number: spot.rank,
    name: `${spot.starred ? "★ " : ""}${headingOf(spot) || `${KINDS[kind]} ${spot.rank}`}`,
    text: spot.words[1] || spot.why,
    // The eye should find the best few first.
    opacity: spot.starred || spot.rank <= 5 ? 1 : 0.45,
  }));
  // Where two share talk, the later one is drawn from the end of the earlier.
  items
    .toSorted((a, b) => a.end - b.end)
    .forEach((item, index, inOrder) => {
      const taken = inOrder[index - 1]?.end ?? 0;
      if (item.start < taken && item.end - taken > 1) item.start = taken;
    });
  return { name: `${KINDS[kind]}s`, items: byTime(items) };
}

function labelLanes(result) {
  const items = result.events.map((event) => ({ ...event, text: describe(event) }));
  const byLabel = groupBy(items, (item) => item.label);
  const bySpeaker = groupBy(items, (item) => item.speaker);
  const speakerLanes = (result.speakers ?? []).map(({ name }, index) => ({
    name,
    label: "speech",
    speaker: name,
    nested: true,
    color: speakerColour(index),
    height: HEIGHTS.speaker,
    items: bySpeaker.get(name) ?? [],
  }));
  return labelsOf(result).flatMap((label) => [
    {
      name: labelName(label),
      label,
      color: labelColour(label),
      height: byLabel.has(label) ? HEIGHTS.label : HEIGHTS.empty,
      items: byLabel.get(label) ?? [],
    },
    ...(label === "speech" ? speakerLanes : []),
  ]);
}

function describe({ score, speaker, gender }) {
  const confidence = `${Math.round(score * 100)}% confidence`;
  return [speaker, gender && `${gender} voice`, confidence].filter(Boolean).join(" · ");
}
