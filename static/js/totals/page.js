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
const MOST_MONTHS_NAMED = 12;

const choices = document.getElementById("choices");
for (const menu of choices.querySelectorAll("select")) {
  menu.addEventListener("change", () => choices.requestSubmit());
}

const monthNumber = ({ month }) => 12 * Number(month.slice(0, 4)) + Number(month.slice(5));

/** Months keep their distances, so that a gap in the archive shows. The undated stand apart. */
function monthAxis(rows) {
  const dated = rows.filter((row) => monthNumber(row)).map(monthNumber);
  const step = Math.ceil(((dated.at(-1) ?? 0) - (dated[0] ?? 0) + 1) / MOST_MONTHS_NAMED);
  const places = rows.map((row) => monthNumber(row) || (dated.at(-1) ?? 0) + step + 1);
  let last = -Infinity;
  const named = rows.filter((_, index) => places[index] - last >= step && (last = places[index]));
  return {
    places,
    tickvals: named.map((row) => places[rows.indexOf(row)]),
    ticktext: named.map((row) => row.name),
  };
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
  const axis = by === "month" ? monthAxis(rows) : namedAxis(rows);
  const charts = by === "person" ? { voices: PEOPLE } : { sounds: SOUNDS, voices: VOICES, underneath: UNDERNEATH };
  for (const [id, series] of Object.entries(charts)) chart(id, series, rows, axis);
}
