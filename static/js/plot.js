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

/** Short labels that still differ: without the words that all share, and cut in the middle. */
export function distinctLabels(titles, most = 16) {
  const split = titles.map((title) => title.split(/([\s_-]+)/));
  const shared = (index) =>
    split.every((words) => words.length > 2 && words.at(index) === split[0].at(index));
  const tooLong = () => split.some((words) => [...words.join("")].length > most);
  while (titles.length > 1 && tooLong() && shared(0)) split.forEach((words) => words.splice(0, 2));
  while (titles.length > 1 && tooLong() && shared(-1)) split.forEach((words) => words.splice(-2));
  const half = Math.floor(most / 2);
  const labels = split.map((words) => {
    const letters = [...words.join("")];
    if (letters.length > most) letters.splice(half, letters.length - most + 1, "…");
    return letters.join("");
  });
  const unique = (label) => labels.indexOf(label) === labels.lastIndexOf(label);
  return labels.map((label, index) => (unique(label) ? label : `${label} (${index + 1})`));
}
