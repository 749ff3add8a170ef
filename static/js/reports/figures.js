// The report's charts as Plotly figures. `look` says where one will be shown; see charts.js.

import { plotText } from "../plot.js";

const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "triangle-right"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
const PANELS = [
  ["recall", "Recall: true time found"],
  ["precision", "Precision: detected time right"],
  ["f1", "F1: both together"],
];
const PANEL_HEAD = 58;
const LONGEST_NAME = 22;
const SHARE_AXIS = { range: [-0.04, 1.04], tickvals: [0, 0.25, 0.5, 0.75, 1], fixedrange: true, zeroline: false };

const decimal = (value) => value?.toFixed(3) ?? "undefined";

function shortened(name) {
  const letters = [...name];
  return plotText(letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME - 1).join("")}…` : name);
}

/** Three panels with a row for each label: side by side or, where it is narrow, stacked. */
export function summaryFigure({ systems, labels }, look) {
  const rows = labels.length * (14 + 13 * systems.length);
  const height = (rows + PANEL_HEAD) * (look.narrow ? PANELS.length : 1);
  const layout = { height, annotations: [], shapes: [], hovermode: "closest", margin: { t: 0, b: 0 } };
  const traces = PANELS.flatMap(([ratio, title], panel) => {
    const [x, y] = ["x", "y"].map((axis) => axis + (panel ? panel + 1 : ""));
    const across = look.narrow ? [0, 1] : [panel * 0.345, panel * 0.345 + 0.31];
    const top = 1 - (26 + (look.narrow ? panel * (rows + PANEL_HEAD) : 0)) / height;
    layout[x.replace("x", "xaxis")] = { ...SHARE_AXIS, domain: across, anchor: y, automargin: false };
    layout[y.replace("y", "yaxis")] = {
      domain: [top - rows / height, top],
      anchor: x,
      range: [labels.length - 0.5, -0.5],
      tickvals: labels.map((_, row) => row),
      ticktext: labels.map(({ name }) => `${shortened(name)} `),
      tickfont: { color: look.text },
      showticklabels: look.narrow || !panel,
      showgrid: false,
      zeroline: false,
      fixedrange: true,
    };
    const at = { xref: `${x} domain`, yref: `${y} domain`, x: 0, y: 1, xanchor: "left", yanchor: "bottom" };
    layout.annotations.push({ ...at, text: `<b>${title}</b>`, showarrow: false, font: { color: look.text } });
    for (let row = 0; row < labels.length; row += 2) {
      const band = { xref: at.xref, yref: y, x0: 0, x1: 1, y0: row - 0.5, y1: row + 0.5 };
      layout.shapes.push({ ...band, type: "rect", layer: "below", line: { width: 0 }, fillcolor: "rgba(128,128,128,0.08)" });
    }
    const axes = { xaxis: x, yaxis: y, showlegend: !panel };
    return systems.map((_, system) => ({ ...dots(systems, labels, system, ratio, look), ...axes }));
  });
  return { data: traces, layout };
}

function dots(systems, labels, system, ratio, look) {
  const color = look.colours[system];
  const points = labels.flatMap(({ name, figures }, row) => {
    const [value, ends] = [figures[system]?.[ratio] ?? null, figures[system]?.[`${ratio}_interval`]];
    return value === null ? [] : [{ name, row, value, ends }];
  });
  const range = (ends) => (ends ? ` (${ends.map(decimal).join(" to ")})` : "");
  return {
    type: "scatter",
    mode: "markers",
    name: plotText(systems[system]),
    x: points.map(({ value }) => value),
    y: points.map(({ row }) => row + ((system + 0.5) / systems.length - 0.5) * 0.72),
    error_x: {
      array: points.map(({ value, ends }) => (ends ? ends[1] - value : 0)),
      arrayminus: points.map(({ value, ends }) => (ends ? value - ends[0] : 0)),
      color,
      thickness: 2,
      width: 0,
    },
    marker: {
      color,
      size: 8,
      line: { color, width: 1.5 },
      symbol: points.map(({ ends }) => SYMBOLS[system] + (ends ? "" : "-open")),
    },
    hoverinfo: "text",
    hovertext: points.map(
      ({ name, value, ends }) => `${plotText(systems[system])}<br>${plotText(name)}: ${decimal(value)}${range(ends)}`,
    ),
  };
}

/** One label's precision against its recall. */
export function curveFigure({ systems, labels }, index, look) {
  const { curves, figures } = labels[index];
  const traces = systems.flatMap((name, system) => {
    const color = look.colours[system];
    const trace = (points, what) => ({
      type: "scatter",
      name: plotText(name),
      x: points.map(({ recall }) => recall),
      y: points.map(({ precision }) => precision),
      hoverinfo: "text",
      hovertext: points.map(
        (point) =>
          `${what(point)}<br>Precision ${decimal(point.precision)}<br>Recall ${decimal(point.recall)}<br>F1 ${decimal(point.f1)}`,
      ),
    });
    const defined = (points) => points.filter((point) => point && point.precision !== null);
    return [
      {
        ...trace(defined(curves[system] ?? []), ({ threshold }) => `Threshold ${decimal(threshold)}`),
        mode: "lines",
        line: { color, width: 1.75, dash: DASHES[system] },
        showlegend: false,
      },
      {
        ...trace(defined([figures[system]]), () => "As scored"),
        mode: "markers",
        marker: { color, size: 9, symbol: SYMBOLS[system] },
        showlegend: true,
      },
    ];
  });
  const axis = (text) => ({ ...SHARE_AXIS, tickvals: [0, 0.5, 1], title: { text, standoff: 4, font: { size: 12 } } });
  return { data: traces, layout: { hovermode: "closest", xaxis: axis("Recall"), yaxis: axis("Precision") } };
}
