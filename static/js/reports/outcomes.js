// Hits, misses and false alarms: how they are named and drawn.

import { labelColour, labelName } from "../labels.js";
import { groupBy } from "../lists.js";

const LANE_HEIGHT = 22;
const ROUNDING = 0.001;
export const KINDS = {
  hit: { name: "Hit" },
  miss: { name: "Miss", color: "var(--danger)", pattern: "/" },
  false_alarm: { name: "False alarm", color: "var(--warning)", pattern: "." },
};

export const toOutcome = ([start, end, label, isTruth, kind, overlap]) => (
  { start, end, label, isTruth, kind, overlap }
);

export function explain({ overlap, isTruth }) {
  if (overlap) return `overlap ${overlap.toFixed(2)}`;
  return isTruth ? "not detected" : "not in the truth";
}

/** For each label, the truth above the detections. */
export function outcomeLanes(outcomes, labels) {
  const byLabel = groupBy(outcomes, (outcome) => outcome.label);
  return labels.filter((label) => byLabel.has(label)).flatMap((label) => {
    const items = byLabel.get(label).map((outcome) => ({
      ...outcome,
      ...KINDS[outcome.kind],
      name: `${KINDS[outcome.kind].name}: ${labelName(label)}`,
      text: `${outcome.isTruth ? "True" : "Detected"} event, ${explain(outcome)}`,
    }));
    const lane = { color: labelColour(label), height: LANE_HEIGHT };
    return [
      { ...lane, name: labelName(label), items: items.filter((item) => item.isTruth) },
      { ...lane, name: "detected", nested: true, items: items.filter((item) => !item.isTruth) },
    ];
  });
}

/** A lane that shows what the truth covers, unless that is everything. */
export function coverageLanes({ spans, duration }) {
  if (spans[0][0] <= 0 && spans[0][1] >= duration - ROUNDING) return [];
  const items = spans.map(([start, end]) => ({ start, end, text: "The truth covers this time" }));
  return [{ name: "Scored", color: "var(--border-strong)", height: 14, items }];
}
