// Speech, music and reactions across a show's episodes.

import { labelColour, labelName } from "../labels.js";
import { distinctLabels, drawWithTheme, PLOT_CONFIG, plotText, resolveColour, themed } from "../plot.js";
import { length } from "../timeline/time.js";

// Beyond these, titles no longer fit under the bars, and bars are too thin to read.
const MOST_NAMED = 12;
const MOST_BARS = 40;
const DATED_TICKS = 5;

const episodes = JSON.parse(document.querySelector("#episodes").textContent);
const numbers = episodes.map((_, index) => index + 1);

const titles = episodes.map(({ title }) => title);
const names = distinctLabels(titles, 60).map(plotText);

/** Titles while they fit, and otherwise a few dates. */
function ticks() {
  if (episodes.length <= MOST_NAMED) {
    return { tickvals: numbers, ticktext: distinctLabels(titles).map(plotText) };
  }
  const step = Math.ceil(episodes.length / DATED_TICKS);
  const dated = numbers.filter((number) => (number - 1) % step === 0 && episodes[number - 1].date);
  return dated.length && { tickvals: dated, ticktext: dated.map((one) => episodes[one - 1].date.slice(0, 10)) };
}

function trace(label, scale) {
  const color = resolveColour(labelColour(label));
  const seconds = episodes.map(({ totals }) => totals[label] ?? 0);
  const bars = { type: "bar", marker: { color } };
  const line = { type: "scatter", mode: "lines", line: { color, width: 1.5 } };
  return {
    ...(episodes.length <= MOST_BARS ? bars : line),
    name: labelName(label),
    x: numbers,
    y: seconds.map((total, index) => (scale * total) / episodes[index].duration),
    hovertext: seconds.map(
      (total, index) =>
        `${names[index]}<br>${labelName(label)}: ${length(total)}`,
    ),
    hoverinfo: "text",
  };
}

async function chart(id, labels, scale, { suffix, barmode }) {
  const node = document.getElementById(id);
  const layout = () => ({
    barmode,
    bargap: 0.35,
    legend: { orientation: "h", y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: {
      ...ticks(),
      tickangle: -45,
      ticklabeloverflow: "allow",
      fixedrange: true,
      showgrid: false,
      zeroline: false,
    },
    yaxis: { ticksuffix: suffix, rangemode: "nonnegative", fixedrange: true },
  });
  await drawWithTheme(() =>
    window.Plotly.react(
      node,
      labels.map((label) => trace(label, scale)),
      themed(layout()),
      PLOT_CONFIG,
    ),
  );
  node.on("plotly_click", ({ points }) => location.assign(episodes[points[0].pointIndex].url));
}

chart("shares", ["speech", "music"], 100, { suffix: "%", barmode: "group" });
chart("reactions", ["laughter", "applause", "reactive_token"], 3600, {
  suffix: " s",
  barmode: "stack",
});
