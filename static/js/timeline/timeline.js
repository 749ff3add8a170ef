// Lanes on one time axis, tied to a player.

import { element } from "./element.js";
import { attachGestures } from "./gestures.js";
import { AXIS_HEIGHT, drawLanes } from "./plot.js";
import { Selection } from "./selection.js";
import { clamp, clock, length } from "./time.js";

const LANE_HEIGHT = 26;
const CLOSEST_SECONDS = 2;
const HIT_PIXELS = 3;
const SEEK_SECONDS = 5;

/**
 * A lane has a `name`, a CSS `color`, perhaps a `height`, and one of:
 * - `items`, sorted by start: {start, end, name, text, number, color, pattern, outline, opacity},
 *   and the `whole` span where only a part is drawn;
 * - `marks`, a list of times;
 * - `series`, a waveform, or with `curve` that named line, and perhaps its `threshold`.
 *
 * A click fires "pick" ({time, lane, item}) and plays from there, unless that is cancelled.
 * Dragging along a lane that `canDraw` allows fires "draw" ({lane, start, end}).
 * A change of view fires "view". A `compact` timeline has no names and stays where it is put.
 */
export class Timeline extends EventTarget {
  #lanes = [];
  #frame = 0;
  #lastTime = 0;
  #width = 0;
  #names = element("div", { class: "timeline-names", "aria-hidden": "true" });
  #plot = element("div", { class: "timeline-plot", "aria-hidden": "true" });
  #playhead = element("div", { class: "timeline-playhead" });
  #pending = element("div", { class: "timeline-pending", hidden: true });
  #sketch = element("div", { class: "timeline-sketch", hidden: true });
  #tip = element("div", { class: "timeline-tip", hidden: true });
  #area = element("div", {
    class: "timeline-area",
    tabindex: 0,
    role: "group",
    "aria-label": "Timeline. Space plays, left and right arrows seek, plus and minus zoom.",
  });
  #redraw = () => this.draw();
  #analysed = Infinity;
  selection = new Selection(this);
  canDraw = () => false;

  constructor(root, { duration, player, compact = false }) {
    super();
    Object.assign(this, { duration, player, compact, start: 0, end: duration });
    this.#area.append(this.#plot, this.#pending, this.selection.node, this.#sketch, this.#playhead);
    root.classList.add("timeline");
    root.classList.toggle("timeline-compact", compact);
    root.append(this.#names, this.#area, this.#tip);
    attachGestures(this, this.#area);
    new ResizeObserver(([entry]) => {
      if (entry.contentRect.width === this.#width) return;
      this.#width = entry.contentRect.width;
      this.draw();
    }).observe(this.#area);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", this.#redraw);
    player.addEventListener("tick", () => this.#follow());
    if (!compact) player.addEventListener("jump", () => this.reveal(player.time));
  }

  /** Seconds in one pixel. */
  get pixel() {
    return (this.end - this.start) / this.#width;
  }

  get zoomed() {
    return this.end - this.start < this.duration - 1e-6;
  }

  setLanes(lanes) {
    let top = 0;
    this.#lanes = lanes.map(({ height = LANE_HEIGHT, color = "var(--border-strong)", ...lane }) => {
      lane.series?.addEventListener("load", this.#redraw);
      top += height;
      return { ...lane, color, height, top: top - height };
    });
    this.#names.replaceChildren(...this.#lanes.map(laneName));
    this.#area.style.height = `${top + AXIS_HEIGHT}px`;
    this.draw();
  }

  /** Time after `analysed` is shaded as still to come. */
  setDuration(duration, analysed = Infinity) {
    const [start, end] = this.zoomed ? [this.start, this.end] : [0, duration];
    this.duration = duration;
    this.#analysed = analysed;
    this.show(start, end);
  }

  show(start, end) {
    const size = Math.min(Math.max(end - start, CLOSEST_SECONDS), this.duration);
    this.start = clamp(start, 0, this.duration - size);
    this.end = this.start + size;
    this.emit("view");
    this.draw();
  }

  panBy(seconds) {
    this.show(this.start + seconds, this.end + seconds);
  }

  /** A factor under 1 zooms in. `anchor` stays where it is; by default, the playhead does. */
  zoom(factor, anchor = clamp(this.player.time, this.start, this.end)) {
    const size = this.end - this.start;
    const scale = Math.max(factor, CLOSEST_SECONDS / size);
    const start = anchor - (anchor - this.start) * scale;
    this.show(start, start + size * scale);
  }

  reveal(time) {
    if (!this.#inView(time)) this.panBy(time - this.start - (this.end - this.start) / 10);
  }

  draw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (!this.#width || !this.duration || !this.#lanes.length) return;
      const { start, end, duration } = this;
      drawLanes(this.#plot, this.#lanes, { start, end, duration, width: this.#width });
      this.#pending.hidden = this.#analysed >= duration;
      this.cover(this.#pending, { start: this.#analysed, end: duration });
      this.selection.place();
      this.#placePlayhead();
    });
  }

  /** Stretch a node of the plotting area over a span. */
  cover(node, span) {
    const [left, right] = [span.start, span.end].map((time) =>
      clamp((time - this.start) / this.pixel, -50, this.#width + 50),
    );
    Object.assign(node.style, { left: `${left}px`, width: `${right - left}px` });
  }

  /** The time, lane and item under a pointer. */
  locate({ clientX, clientY }) {
    const box = this.#area.getBoundingClientRect();
    const time = clamp(this.start + (clientX - box.left) * this.pixel, 0, this.duration);
    const y = clientY - box.top - AXIS_HEIGHT;
    const lane = this.#lanes.find(({ top, height }) => y >= top && y < top + height);
    const within = (reach) =>
      lane?.items?.findLast(({ start, end }) => start - reach <= time && time <= end + reach);
    return { time, lane, item: within(0) ?? within(HIT_PIXELS * this.pixel) };
  }

  pick({ time, lane, item }) {
    if (this.emit("pick", { time, lane, item })) this.player.playFrom(time);
  }

  hover(pointer) {
    this.#tip.hidden = !pointer || pointer.pointerType === "touch";
    if (this.#tip.hidden) return;
    this.#tip.replaceChildren(...tipLines(this.locate(pointer)));
    const left = Math.min(pointer.clientX + 12, innerWidth - this.#tip.offsetWidth - 20);
    Object.assign(this.#tip.style, { left: `${left}px`, top: `${pointer.clientY + 16}px` });
  }

  sketch(span) {
    this.#sketch.hidden = !span;
    if (!span) return;
    this.cover(this.#sketch, span);
    this.#sketch.style.top = `${span.lane.top + AXIS_HEIGHT}px`;
    this.#sketch.style.height = `${span.lane.height}px`;
  }

  /** Act on one of the timeline's keys, and say whether it was one. */
  handleKey(event) {
    const step = event.shiftKey ? 1 : SEEK_SECONDS;
    const action = {
      " ": () => this.player.toggle(),
      ArrowLeft: () => this.player.seek(this.player.time - step),
      ArrowRight: () => this.player.seek(this.player.time + step),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.show(0, this.duration),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return false;
    event.preventDefault();
    action();
    return true;
  }

  emit(name, detail) {
    return this.dispatchEvent(new CustomEvent(name, { detail, cancelable: true }));
  }

  #inView(time) {
    return time >= this.start && time <= this.end;
  }

  // Turn the page only as the playhead runs off it, so that someone who panned away stays there.
  #follow() {
    const { time, playing } = this.player;
    if (playing && !this.compact && this.#inView(this.#lastTime)) this.reveal(time);
    this.#lastTime = time;
    this.#placePlayhead();
  }

  #placePlayhead() {
    const { time } = this.player;
    this.#playhead.hidden = !this.#inView(time);
    this.#playhead.style.transform = `translateX(${(time - this.start) / this.pixel}px)`;
  }
}

function laneName({ name = "", color, height, items, curve, nested }) {
  const style = { height: `${height}px`, "--lane": items ? color : "transparent" };
  const classes = [
    "timeline-name",
    nested && "nested",
    curve && "roomy",
    !items?.length && "muted",
  ];
  return element(
    "div",
    { class: classes.filter(Boolean).join(" "), title: name, style },
    element("span", {}, name),
  );
}

function tipLines({ time, lane, item }) {
  if (!item) return [clock(time, 1)];
  const { start, end } = item.whole ?? item;
  const times = `${clock(start, 1)} – ${clock(end, 1)} (${length(end - start)})`;
  const lines = [element("strong", {}, item.name ?? lane.name), times, item.text];
  return lines.filter(Boolean).map((line) => element("div", {}, line));
}
