// What every Plotly chart needs: the page's colours, and users' text kept as text.

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;" };

/** Plotly reads tags in any label, and %{...} in hover templates. */
export const plotText = (text) => String(text).replace(/[&<>%]/g, (sign) => ENTITIES[sign]);

/** Plotly needs real colours: this resolves "var(--name)" and leaves others alone. */
export function resolveColour(colour) {
  const name = colour.match(/^var\((.+)\)$/)?.[1];
  return name ? getComputedStyle(document.documentElement).getPropertyValue(name).trim() : colour;
}

export const PLOT_CONFIG = { displayModeBar: false, responsive: true };

/** The page's look as a Plotly template, under the chart's own `layout`. */
export function themed(layout = {}) {
  const [text, muted, line, surface, family] = ["text", "text-muted", "border", "surface", "font"].map(
    (name) => resolveColour(`var(--${name})`),
  );
  const axis = { gridcolor: line, linecolor: line, zerolinecolor: line, automargin: true };
  const look = {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family, size: 12, color: muted },
    hoverlabel: { bgcolor: surface, bordercolor: line, font: { family, color: text } },
    colorway: [1, 2, 3, 4, 5, 6].map((number) => resolveColour(`var(--series-${number})`)),
    margin: { l: 8, r: 8, t: 8, b: 8 },
    xaxis: axis,
    yaxis: axis,
  };
  return { template: { layout: look }, ...layout };
}

/** Draw now, and again whenever the system changes between light and dark. */
export function drawWithTheme(draw) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => draw());
  return draw();
}
