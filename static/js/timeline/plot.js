// Draws lanes with Plotly, which the page loads as a classic script.

import { resolveColour } from "../plot.js";
import { axisTicks } from "./time.js";
import { laneTraces } from "./traces.js";

export const AXIS_HEIGHT = 22;
const TICK_PIXELS = 64;
const CLEAR = "rgba(0,0,0,0)";

export function drawLanes(node, lanes, view) {
  const height = lanes.reduce((sum, lane) => sum + lane.height, 0);
  const ticks = axisTicks(view.start, view.end, view.width / TICK_PIXELS);
  const layout = {
    width: view.width,
    height: height + AXIS_HEIGHT,
    margin: { l: 0, r: 0, t: AXIS_HEIGHT, b: 0 },
    showlegend: false,
    paper_bgcolor: CLEAR,
    plot_bgcolor: CLEAR,
    font: {
      family: resolveColour("var(--font)"),
      size: 11,
      color: resolveColour("var(--text-muted)"),
    },
    xaxis: {
      range: [view.start, view.end],
      side: "top",
      tickvals: ticks.values,
      ticktext: ticks.texts,
      tickangle: 0,
      gridcolor: resolveColour("var(--surface-sunken)"),
      zeroline: false,
    },
    yaxis: { range: [height, 0], visible: false },
  };
  const traces = lanes.flatMap((lane) => laneTraces(lane, view));
  // Gestures are ours: they must redraw at the new resolution, and work the same by touch.
  window.Plotly.react(node, traces, layout, { staticPlot: true });
}
