// Lanes as Plotly traces. The y axis counts pixels from the top.
// A lane is a few paths of at most one shape a pixel, so drawing time doesn't grow with length.
// Users' text never goes to Plotly, which would parse it as HTML.

import { resolveColour } from "../plot.js";
import { groupBy } from "../lists.js";

const INSET = 4;
const NARROWEST_PIXELS = 2;
const NUMBER_PIXELS = 18;
// A waveform is scaled to fill its lane whatever its loudest click, but hiss stays small.
const LOUD_QUANTILE = 0.97;
const QUIETEST = 0.02;
const BASE = { type: "scatter", mode: "lines", hoverinfo: "skip" };

/** Visible spans, widened until they can be seen and joined where under a pixel apart. */
function visibleRuns(items, { start, end, width }) {
  const pixel = (end - start) / width;
  const runs = [];
  for (const item of items) {
    if (item.end < start || item.start > end) continue;
    const from = Math.max(item.start, start - 2 * pixel);
    const to = Math.min(Math.max(item.end, from + NARROWEST_PIXELS * pixel), end + 2 * pixel);
    const last = runs.at(-1);
    if (last && from - last[1] < pixel) last[1] = Math.max(last[1], to);
    else runs.push([from, to]);
  }
  return runs;
}

function barStyle({ color, pattern, outline, opacity = 1 }) {
  const line = { color, width: pattern || outline ? 1.5 : 0 };
  const fill = { fill: "toself", fillcolor: outline ? "rgba(0,0,0,0)" : color, line, opacity };
  if (!pattern) return fill;
  const fillpattern = { shape: pattern, fgcolor: color, bgcolor: "rgba(0,0,0,0)", size: 6 };
  return { ...fill, fillpattern: { ...fillpattern, solidity: 0.4, fgopacity: 1 } };
}

function barTraces(lane, view) {
  const [top, bottom] = [lane.top + INSET, lane.top + lane.height - INSET];
  const looks = groupBy(lane.items, (item) =>
    [item.color, item.pattern, item.outline, item.opacity].join(),
  );
  return [...looks.values()].map((items) => {
    const runs = visibleRuns(items, view);
    return {
      ...BASE,
      ...barStyle({ ...items[0], color: resolveColour(items[0].color ?? lane.color) }),
      x: runs.flatMap(([from, to]) => [from, to, to, from, from, null]),
      y: runs.flatMap(() => [top, top, bottom, bottom, top, null]),
    };
  });
}

/** Numbers on the bars that have room, and a gap before each so that neighbours show as two. */
function numberTraces(lane, view) {
  const room = (NUMBER_PIXELS * (view.end - view.start)) / view.width;
  const numbered = lane.items.flatMap(({ start, end, number, opacity = 1 }) => {
    const [from, to] = [Math.max(start, view.start), Math.min(end, view.end)];
    return number && to - from >= room ? [{ start, middle: (from + to) / 2, number, opacity }] : [];
  });
  if (!numbered.length) return [];
  const gaps = markTrace(
    { ...lane, color: "var(--surface)", marks: numbered.map(({ start }) => start) },
    view,
  );
  const color = numbered.map(({ opacity }) =>
    resolveColour(opacity < 1 ? "var(--text)" : "var(--surface)"),
  );
  const numbers = {
    ...BASE,
    mode: "text",
    x: numbered.map(({ middle }) => middle),
    y: numbered.map(() => lane.top + lane.height / 2),
    text: numbered.map(({ number }) => Number(number)),
    textfont: { color, size: 12, weight: 600 },
  };
  return [gaps, numbers];
}

function markTrace(lane, view) {
  const runs = visibleRuns(
    lane.marks.map((time) => ({ start: time, end: time })),
    view,
  );
  return {
    ...BASE,
    line: { color: resolveColour(lane.color), width: 1 },
    x: runs.flatMap(([time]) => [time, time, null]),
    y: runs.flatMap(() => [lane.top + INSET, lane.top + lane.height - INSET, null]),
  };
}

/** The times and values of a series' slice that lie in view. */
function samples({ start, step }, values, view) {
  const first = Math.max(0, Math.floor((view.start - start) / step) - 1);
  const shown = values.slice(first, Math.ceil((view.end - start) / step) + 1);
  return [shown.map((_, index) => start + (first + index + 0.5) * step), shown];
}

function waveformTraces(lane, view) {
  const data = lane.series.slice(view);
  if (!data?.heights.length) return [];
  const [times, peaks] = samples(data, data.heights, view);
  const sorted = Float32Array.from((lane.series.whole ?? data).heights).sort();
  const loud = Math.max(sorted[Math.floor(sorted.length * LOUD_QUANTILE)] ?? 0, QUIETEST);
  const middle = lane.top + lane.height / 2;
  const heights = peaks.map((peak) =>
    Math.max(0.5, Math.tanh((1.2 * peak) / loud) * (lane.height / 2 - INSET)),
  );
  const x = [...times, ...times.toReversed()];
  const y = [...heights.map((h) => middle - h), ...heights.map((h) => middle + h).reverse()];
  return [{ ...BASE, ...barStyle({ color: resolveColour(lane.color) }), x, y }];
}

function curveTraces(lane, view) {
  const data = lane.series.slice(view);
  if (!data || !Object.hasOwn(data.curves, lane.curve)) return [];
  const place = (value) => lane.top + lane.height - INSET - value * (lane.height - 2 * INSET);
  const [x, values] = samples(data, data.curves[lane.curve], view);
  const traces = [
    { ...BASE, x, y: values.map(place), line: { color: resolveColour(lane.color), width: 1.25 } },
  ];
  if (lane.threshold == null) return traces;
  const line = { color: resolveColour("var(--text-muted)"), width: 1, dash: "dot" };
  const level = place(lane.threshold);
  return [...traces, { ...BASE, x: [view.start, view.end], y: [level, level], line }];
}

export function laneTraces(lane, view) {
  if (lane.items) return [...barTraces(lane, view), ...numberTraces(lane, view)];
  if (lane.marks) return [markTrace(lane, view)];
  return (lane.curve ? curveTraces : waveformTraces)(lane, view);
}
