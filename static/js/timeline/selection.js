// A marked span on a timeline, with edges that can be dragged or moved by key.

import { element } from "./element.js";
import { isDrag } from "./gestures.js";
import { clamp, clock } from "./time.js";

const SNAP_PIXELS = 8;
const ROOM_PIXELS = 14;
const SHORTEST = 0.1;
const NUDGE = 0.1;

export class Selection {
  #timeline;
  #options = {};
  #handles;
  #pressedAt = 0;
  span = null;
  dragging = false;

  constructor(timeline) {
    this.#timeline = timeline;
    this.#handles = { start: this.#handle("start"), end: this.#handle("end") };
    this.node = element("div", { class: "timeline-selection", hidden: true });
    this.node.append(this.#handles.start, this.#handles.end);
  }

  /**
   * Mark `span`, or nothing. With `onChange(span, edge)` its edges can be moved; they stick to the
   * sorted times in `snaps.start` and `snaps.end`.
   */
  set(span, options = {}) {
    if (this.dragging) return;
    this.span = span && { start: span.start, end: span.end };
    this.#options = options;
    this.place();
  }

  place() {
    this.node.hidden = !this.span;
    if (!this.span) return;
    this.#timeline.cover(this.node, this.span);
    // Handles closer than this could not be told apart, and would catch clicks meant for the lanes.
    const roomy = this.span.end - this.span.start > ROOM_PIXELS * this.#timeline.pixel;
    const busy = this.dragging || this.node.contains(document.activeElement);
    for (const [edge, handle] of Object.entries(this.#handles)) {
      handle.hidden = !this.#options.onChange || !(roomy || busy);
      handle.dataset.time = clock(this.span[edge], 1);
      handle.setAttribute("aria-valuemax", this.#timeline.duration);
      handle.setAttribute("aria-valuenow", this.span[edge]);
      handle.setAttribute("aria-valuetext", handle.dataset.time);
    }
  }

  #handle(edge) {
    const finish = () => {
      if (!this.dragging) return;
      this.dragging = false;
      this.#options.onChange(this.span, edge);
    };
    return element("div", {
      class: `timeline-handle timeline-handle-${edge}`,
      role: "slider",
      tabindex: 0,
      "aria-label": edge === "start" ? "Start" : "End",
      title: "Drag to move this edge. Hold Alt to drag without snapping.",
      onpointerdown: (event) => {
        event.stopPropagation();
        this.#pressedAt = event.clientX;
        event.target.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => this.#drag(edge, event),
      onlostpointercapture: finish,
      onkeydown: (event) => this.#step(edge, event),
    });
  }

  #drag(edge, event) {
    if (!event.target.hasPointerCapture(event.pointerId)) return;
    event.stopPropagation();
    this.dragging ||= isDrag(event, this.#pressedAt);
    if (!this.dragging) return;
    const { time } = this.#timeline.locate(event);
    const reach = event.altKey ? 0 : SNAP_PIXELS * this.#timeline.pixel;
    const near = this.#snaps(edge).filter((snap) => Math.abs(snap - time) < reach);
    near.sort((a, b) => Math.abs(a - time) - Math.abs(b - time));
    this.#move(edge, near[0] ?? time);
  }

  /** Arrows go to the next snap; with Shift, or without snaps, they nudge. */
  #step(edge, event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    event.stopPropagation();
    const now = this.span[edge];
    const ahead = this.#snaps(edge).filter((snap) => (snap - now) * direction > 0.01);
    const snap = event.shiftKey ? undefined : ahead.at(direction > 0 ? 0 : -1);
    this.#move(edge, snap ?? now + direction * NUDGE);
    this.#timeline.reveal(this.span[edge]);
    this.#options.onChange(this.span, edge);
  }

  #snaps(edge) {
    return this.#options.snaps?.[edge] ?? [];
  }

  #move(edge, time) {
    const { start, end } = this.span;
    const limits =
      edge === "start" ? [0, end - SHORTEST] : [start + SHORTEST, this.#timeline.duration];
    this.span = { start, end, [edge]: Math.round(clamp(time, ...limits) * 1000) / 1000 };
    this.place();
  }
}
