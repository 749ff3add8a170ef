// Where a clip can start and end without cutting into a sentence.

const REACTIONS = new Set(["laughter", "applause", "reactive_token"]);
const REACH_SECONDS = 180;

/** Sentences around a span or, where there are no words yet, stretches of speech; and reactions. */
export function partsAround({ sentences, events }, span) {
  const near = ({ start, end }) =>
    end > span.start - REACH_SECONDS && start < span.end + REACH_SECONDS;
  const said = sentences.filter(near);
  const heard = events.filter(near);
  const wordless = ({ label, start, end }) =>
    label === "speech" && !said.some((sentence) => sentence.start < end && sentence.end > start);
  const talk = [...said, ...heard.filter(wordless)].sort((a, b) => a.start - b.start);
  return { talk, reactions: heard.filter(({ label }) => REACTIONS.has(label)) };
}

export function snapsAround(result, span) {
  const { talk, reactions } = partsAround(result, span);
  const ends = [...talk, ...reactions].map(({ end }) => end);
  return { start: talk.map(({ start }) => start), end: ends.sort((a, b) => a - b) };
}
