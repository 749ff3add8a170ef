// The Totals page: its choices apply at once, and its charts draw the rows of its table.

import { distinctLabels, drawWithTheme, PLOT_CONFIG, plotText, resolveColour, themed } from "../plot.js";

// Speech and music alone never overlap, so the height of their stack is time on air.
const SOUNDS = [
  ["speech_minutes", "Speech", "--label-speech"],
  ["music_alone_minutes", "Music alone", "--label-music"],
];
const UNDERNEATH = [
  ["music_under_speech_minutes", "Music under speech", "--series-4"],
  ["reaction_minutes", "Reactions", "--label-laughter"],
];
const VOICES = [
  ["female_minutes", "Women", "--series-2"],
  ["male_minutes", "Men", "--series-1"],
];
const PEOPLE = [["speech_minutes", "Speech", "--label-speech"]];
const SAVED = [["minutes", "On air", "--series-3"]];
// The width of a slanted date, with some air.
const TICK_PIXELS = 22;

const choices = document.getElementById("choices");
for (const menu of choices.querySelectorAll("select, [type=checkbox]")) {
  menu.addEventListener("change", () => choices.requestSubmit());
}

const monthNumber = (name) => 12 * Number(name.slice(0, 4)) + Number(name.slice(5) || NaN);

/** A gap in the archive is one empty place, however long, so that 1959 can stand beside 2024. */
function periodAxis(rows, number) {
  const follows = (index) => number(rows[index].name) - number(rows[index - 1].name) === 1;
  let place = 0;
  const places = rows.map((_, index) => (place += index && !follows(index) ? 2 : 1));
  const step = ((place + 1) * TICK_PIXELS) / (document.getElementById("voices").clientWidth - 70);
  // Where a run of periods starts, its name matters most.
  const all = rows.map((_, index) => index);
  const named = [];
  for (const index of [...all.filter((one) => !one || !follows(one)), ...all]) {
    if (named.every((other) => Math.abs(places[other] - places[index]) >= step)) named.push(index);
  }
  named.sort((a, b) => a - b);
  return { places, tickvals: named.map((one) => places[one]), ticktext: named.map((one) => rows[one].name) };
}

function namedAxis(rows) {
  const places = rows.map((_, index) => index);
  const ticktext = distinctLabels(rows.map((row) => row.name)).map(plotText);
  return { places, tickvals: places, ticktext };
}

async function chart(id, series, rows, { places, ...ticks }) {
  const node = document.getElementById(id);
  const trace = ([column, name, colour]) => ({
    type: "bar",
    name,
    x: places,
    width: 0.8,
    y: rows.map((row) => row[column]),
    marker: { color: resolveColour(`var(${colour})`) },
    hovertext: rows.map((row) => `${plotText(row.name)}<br>${name}: ${row[column].toFixed(1)} min`),
    hoverinfo: "text",
  });
  const layout = () => ({
    barmode: "stack",
    showlegend: true,
    legend: { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: { ...ticks, tickangle: -45, ticklabeloverflow: "allow", fixedrange: true, showgrid: false, zeroline: false },
    yaxis: { ticksuffix: " min", rangemode: "nonnegative", fixedrange: true },
  });
  await drawWithTheme(() => window.Plotly.react(node, series.map(trace), themed(layout()), PLOT_CONFIG));
  node.on("plotly_click", ({ points }) => {
    const { url } = rows[points[0].pointIndex];
    if (url) location.assign(url);
  });
}

const by = document.getElementById("charts")?.dataset.by;
if (by) {
  const rows = JSON.parse(document.getElementById("rows").textContent);
  const number = { month: monthNumber, year: Number }[by];
  const axis = number ? periodAxis(rows, number) : namedAxis(rows);
  const alone = { person: PEOPLE, sound: SAVED }[by];
  const charts = alone ? { voices: alone } : { sounds: SOUNDS, voices: VOICES, underneath: UNDERNEATH };
  for (const [id, series] of Object.entries(charts)) chart(id, series, rows, axis);
}
