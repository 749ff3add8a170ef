// The stretches that a clip plays: lists of {start, end} in order of time.

export const secondsOf = (parts) => parts.reduce((sum, { start, end }) => sum + end - start, 0);

export const holds = (parts, time) => parts.some(({ start, end }) => start <= time && time < end);

export function joined(...lists) {
  const parts = [];
  for (const { start, end } of lists.flat().sort((a, b) => a.start - b.start)) {
    const last = parts.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else parts.push({ start, end });
  }
  return parts;
}

export function without(parts, cuts) {
  const around = (cut) => (part) => [
    { start: part.start, end: Math.min(part.end, cut.start) },
    { start: Math.max(part.start, cut.end), end: part.end },
  ];
  const real = ({ start, end }) => start < end;
  return cuts.reduce((left, cut) => left.flatMap(around(cut)).filter(real), parts);
}
