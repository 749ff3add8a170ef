// Times as people read and type them.

/** "4:05" or "1:04:05", with `decimals` digits of a second. */
export function clock(seconds, decimals = 0) {
  const scale = 10 ** decimals;
  const ticks = decimals ? Math.round(seconds * scale) : Math.floor(seconds + 1e-6);
  const minutes = Math.floor(ticks / scale / 60);
  const rest = ((ticks - minutes * 60 * scale) / scale).toFixed(decimals);
  const tail = rest.padStart(decimals ? decimals + 3 : 2, "0");
  if (minutes < 60) return `${minutes}:${tail}`;
  return `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${tail}`;
}

/** "2.5 s", "42 s", "4 min 5 s" or "1 h 4 min". */
export function length(seconds) {
  if (seconds < 9.95) return `${Number(seconds.toFixed(1))} s`;
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** The seconds in "75", "1:15.5" or "0:01:15,5"; NaN for anything else. */
export function parseClock(text) {
  const cleaned = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d+(\.\d*)?$/.test(cleaned)) return NaN;
  return cleaned.split(":").reduce((total, part) => total * 60 + Number(part), 0);
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

const STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];

/** Round times between `start` and `end`, at most `count` of them, with their labels. */
export function axisTicks(start, end, count) {
  const step = STEPS.find((size) => (end - start) / size <= count) ?? 28800;
  const values = [];
  for (let index = Math.ceil(start / step); index * step <= end; index++) values.push(index * step);
  return { values, texts: values.map((value) => clock(value, step < 1 ? 1 : 0)) };
}
