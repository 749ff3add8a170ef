// Mouse, touch and keyboard on a timeline's plotting area.

// A finger rolls much further during a tap than a mouse slips during a click.
const DRAG_PIXELS = { mouse: 4, pen: 10, touch: 16 };
const WHEEL_ZOOM = 0.002;
const WHEEL_LINE_PIXELS = 30;

/** Whether a pointer that was pressed at `x` has moved too far for a click. */
export const isDrag = ({ clientX, pointerType }, x) =>
  Math.abs(clientX - x) > (DRAG_PIXELS[pointerType] ?? DRAG_PIXELS.mouse);

export function attachGestures(timeline, area) {
  const pointers = new Map();
  let press = null;

  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    area.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event.clientX);
    const spot = timeline.locate(event);
    const drawing = pointers.size === 1 && timeline.canDraw(spot.lane);
    press = { ...spot, x: event.clientX, drawing, moved: pointers.size > 1 };
  });

  area.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return timeline.hover(event);
    press.moved ||= isDrag(event, press.x);
    if (!press.moved) return;
    timeline.hover(null);
    if (press.drawing) timeline.sketch(sketched(event));
    else if (pointers.size === 2) pinch(event);
    else timeline.panBy((pointers.get(event.pointerId) - event.clientX) * timeline.pixel);
    pointers.set(event.pointerId, event.clientX);
  });

  area.addEventListener("pointerup", (event) => {
    if (!pointers.delete(event.pointerId)) return;
    timeline.sketch(null);
    if (!press.moved) timeline.pick(press);
    else if (press.drawing && isDrag(event, press.x)) timeline.emit("draw", sketched(event));
  });

  area.addEventListener("pointercancel", (event) => {
    pointers.delete(event.pointerId);
    timeline.sketch(null);
  });
  area.addEventListener("pointerleave", () => timeline.hover(null));
  area.addEventListener("wheel", (event) => wheel(timeline, event), { passive: false });
  area.addEventListener("keydown", (event) => keys(timeline, event));

  function sketched(event) {
    const { time } = timeline.locate(event);
    return { lane: press.lane, start: Math.min(time, press.time), end: Math.max(time, press.time) };
  }

  function pinch(event) {
    const [, other] = [...pointers].find(([id]) => id !== event.pointerId);
    const before = Math.abs(pointers.get(event.pointerId) - other);
    const after = Math.abs(event.clientX - other);
    const anchor = timeline.locate({ clientX: other, clientY: event.clientY }).time;
    if (before && after) timeline.zoom(before / after, anchor);
  }
}

function wheel(timeline, event) {
  const scale = event.deltaMode ? WHEEL_LINE_PIXELS : 1;
  const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
  // With nothing left to zoom out of, the wheel scrolls the page as usual.
  const passes = timeline.compact || (event.deltaY > 0 && !timeline.zoomed);
  if (passes && !sideways && !event.ctrlKey) return;
  event.preventDefault();
  if (sideways) timeline.panBy((event.deltaX || event.deltaY) * scale * timeline.pixel);
  else timeline.zoom(Math.exp(event.deltaY * scale * WHEEL_ZOOM), timeline.locate(event).time);
}

function keys(timeline, event) {
  if (event.target === event.currentTarget && timeline.handleKey(event)) event.stopPropagation();
}
