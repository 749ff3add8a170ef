// Names and colours of labels; aedweb/common/formatting.py gives the same ones to templates.

const CUSTOM_COLOURS = 6;
const NAMES = new Map([
  ["speech", "Speech"],
  ["music", "Music"],
  ["laughter", "Laughter"],
  ["applause", "Applause"],
  ["reactive_token", "Reactive token"],
  ["water", "Water"],
  ["wind", "Wind"],
  ["engine", "Engine"],
  ["silence", "Silence"],
]);

export const labelName = (label) => NAMES.get(label) ?? label;

export function labelColour(label) {
  if (NAMES.has(label)) return `var(--label-${label})`;
  const sum = [...label].reduce((total, character) => total + character.codePointAt(0), 0);
  return `var(--series-${(sum % CUSTOM_COLOURS) + 1})`;
}
