// The play button, clock, speed, zoom buttons and scroll bar of a timeline.

import { element, icon, iconButton } from "./element.js";
import { clock } from "./time.js";

const SPEEDS = [0.75, 1, 1.25, 1.5, 2];

/** Fill `root` with the controls for a timeline and its player. */
export function addControls(root, timeline) {
  const { player } = timeline;
  const play = iconButton("play", "Play", () => player.toggle(), {
    class: "button primary glyph-button transport-play",
  });
  const position = element("span", { class: "transport-position" });
  const total = element("span", { class: "transport-total" });
  const speed = element(
    "select",
    { "aria-label": "Speed", onchange: () => player.setSpeed(Number(speed.value)) },
    SPEEDS.map((rate) => element("option", { value: rate, selected: rate === 1 }, `${rate}×`)),
  );
  const zoom = element(
    "div",
    { class: "transport-zoom" },
    iconButton("minus", "Zoom out", () => timeline.zoom(2)),
    iconButton("plus", "Zoom in", () => timeline.zoom(0.5)),
    iconButton("fit", "Show the whole recording", () => timeline.show(0, timeline.duration)),
  );
  root.classList.add("transport");
  root.append(play, element("span", {}, position, total), speed, scrollBar(timeline), zoom);

  const showTimes = () => {
    setText(position, clock(player.time));
    setText(total, ` / ${clock(timeline.duration)}`);
  };
  player.addEventListener("tick", showTimes);
  timeline.addEventListener("view", showTimes);
  player.addEventListener("change", () => showPlaying(play, player.playing));
  showTimes();
}

/** Make a play button show whether it would now pause. */
export function showPlaying(button, playing, what = "") {
  const name = playing ? "pause" : "play";
  if (!button.querySelector(`.glyph-${name}`)) button.replaceChildren(icon(name));
  button.title = `${playing ? "Pause" : "Play"} ${what}`.trim();
  button.setAttribute("aria-label", button.title);
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function scrollBar(timeline) {
  const thumb = element("div");
  const centre = (event) => {
    const box = bar.getBoundingClientRect();
    const time = ((event.clientX - box.left) / box.width) * timeline.duration;
    timeline.panBy(time - (timeline.start + timeline.end) / 2);
  };
  const bar = element(
    "div",
    {
      class: "transport-scroll",
      title: "The part of the recording in view",
      onpointerdown: (event) => {
        bar.setPointerCapture(event.pointerId);
        centre(event);
      },
      onpointermove: (event) => bar.hasPointerCapture(event.pointerId) && centre(event),
    },
    thumb,
  );
  timeline.addEventListener("view", () => {
    bar.classList.toggle("transport-scroll-active", timeline.zoomed);
    thumb.style.left = `${(100 * timeline.start) / timeline.duration}%`;
    thumb.style.width = `${(100 * (timeline.end - timeline.start)) / timeline.duration}%`;
  });
  return bar;
}
