// Draws the report's charts, and saves each as SVG. The downloadable HTML file embeds this too.

import { drawWithTheme, PLOT_CONFIG, plotText, resolveColour, themed } from "../plot.js";
import { curveFigure, summaryFigure } from "./figures.js";

const chartData = JSON.parse(document.getElementById("chart-data").textContent);
const phone = matchMedia("(max-width: 46rem)");
const LEGEND_ROW = 20;
const LETTER_WIDTH = 7;
// A saved chart goes into a paper, so it is dark on white whatever the page's theme.
const PAPER = { text: "#1d1f24", colours: ["#2f8f9d", "#d9772b", "#6c6fd8", "#c2527a", "#6f9a2f", "#a8842a"] };

function figureOf({ dataset: { chart } }, look) {
  return chart === "summary" ? summaryFigure(chartData, look) : curveFigure(chartData, Number(chart), look);
}

function drawCharts() {
  const colours = chartData.systems.map((_, index) => resolveColour(`var(--series-${index + 1})`));
  const look = { colours, text: resolveColour("var(--text)"), narrow: phone.matches };
  for (const node of document.querySelectorAll("[data-chart]")) {
    const { data, layout } = figureOf(node, look);
    if (layout.height) node.style.height = `${layout.height}px`;
    window.Plotly.react(node, data, themed({ ...layout, showlegend: false }), PLOT_CONFIG);
  }
}

function saveChart(node) {
  const { data, layout } = figureOf(node, PAPER);
  const label = chartData.labels[node.dataset.chart];
  const legendHeight = 16 + LEGEND_ROW * chartData.systems.length;
  const legendWidth = 110 + LETTER_WIDTH * Math.max(...chartData.systems.map((name) => name.length));
  const axis = { automargin: true, gridcolor: "#dddddd" };
  const paper = {
    ...layout,
    template: { layout: { xaxis: axis, yaxis: axis } },
    font: { family: "Helvetica, Arial, sans-serif", size: 12, color: PAPER.text },
    margin: { l: 8, r: 12, t: label ? 32 : 4, b: legendHeight + (label ? 40 : 0) },
    title: label && { text: plotText(label.name), font: { size: 14 } },
    showlegend: true,
    legend: { x: 0, y: 0, yref: "container", yanchor: "bottom" },
  };
  const size = { width: Math.max(label ? 400 : 900, legendWidth), height: (layout.height ?? 370) + legendHeight };
  const filename = label ? `Precision and recall ${label.name}`.replace(/[^\p{L}\p{N}]+/gu, " ").trim() : "Figures by label";
  window.Plotly.downloadImage({ data, layout: paper }, { format: "svg", filename, ...size });
}

for (const button of document.querySelectorAll("[data-saves]")) {
  button.disabled = false;
  button.addEventListener("click", () => saveChart(button.closest("figure").querySelector("[data-chart]")));
}
phone.addEventListener("change", drawCharts);
drawWithTheme(drawCharts);
