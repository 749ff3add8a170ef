// Agreed, missed and falsely detected time: how it is named and drawn.

import { labelColour, labelName } from "../labels.js";

const LANE_HEIGHT = 22;
const ROUNDING = 0.001;
export const KINDS = {
  miss: { name: "Miss", color: "var(--danger)", pattern: "/" },
  false_alarm: { name: "False alarm", color: "var(--warning)", pattern: "." },
};

export const toError = ([start, end, label, kind, isBoundary]) => ({ start, end, label, kind, isBoundary });

/** One side of one label; the truth comes above the detections. */
export function toLane([label, isTruth, right, wrong]) {
  const [name, kind] = [labelName(label), KINDS[isTruth ? "miss" : "false_alarm"]];
  const items = [
    ...right.map(([start, end]) => ({ start, end, name, text: isTruth ? "True" : "Detected" })),
    ...wrong.map(([start, end]) => ({ start, end, ...kind, name: `${kind.name}: ${name}` })),
  ].sort((one, other) => one.start - other.start);
  const lane = { color: labelColour(label), height: LANE_HEIGHT, items };
  return isTruth ? { ...lane, name } : { ...lane, name: "detected", nested: true };
}

/** A lane that shows what the truth covers, unless that is everything. */
export function coverageLanes({ spans, duration }) {
  if (spans[0][0] <= 0 && spans[0][1] >= duration - ROUNDING) return [];
  const items = spans.map(([start, end]) => ({ start, end, text: "The truth covers this time" }));
  return [{ name: "Scored", color: "var(--border-strong)", height: 14, items }];
}
