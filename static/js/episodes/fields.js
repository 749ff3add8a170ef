// Form fields that the episode's panels share.

import { clock, parseClock } from "../timeline/time.js";
import { toast } from "../toast.js";

/** Fill a form's `start` and `end`, remembering the exact times behind the rounded ones. */
export function writeSpan(form, span) {
  for (const edge of ["start", "end"]) {
    const field = form.elements[edge];
    field.value = field.dataset.shown = clock(span[edge], 2);
    field.dataset.exact = span[edge];
  }
}

/** The form's span, or null after saying what is wrong with it. */
export function readSpan(form) {
  const [start, end] = [form.elements.start, form.elements.end].map(({ value, dataset }) =>
    value === dataset.shown ? Number(dataset.exact) : parseClock(value),
  );
  if (start < end) return { start, end };
  const unreadable = Number.isNaN(start + end);
  toast(
    unreadable ? "Write a time as 1:05.5, or in seconds." : "The end must come after the start.",
    "error",
  );
  return null;
}

/** Replace a box's content, and give the focus back to the control with the same `data-focus`. */
export function refill(box, children) {
  const old = document.activeElement;
  const name = box.contains(old) && old.dataset.focus;
  const { selectionStart, selectionEnd, value } = old;
  box.replaceChildren(...children);
  const fresh = name && box.querySelector(`[data-focus="${CSS.escape(name)}"]`);
  if (!fresh) return;
  fresh.focus({ preventScroll: true });
  if (selectionStart == null) return;
  if (selectionEnd - selectionStart === value.length) fresh.select();
  else fresh.setSelectionRange(selectionStart, selectionEnd);
}

/** Scroll a list, but never the page, until `node` can be seen. */
export function scrollWithin(list, node) {
  const [outer, inner] = [list, node].map((part) => part.getBoundingClientRect());
  if (inner.top >= outer.top && inner.bottom <= outer.bottom) return;
  const above = inner.height < outer.height / 3 ? outer.height / 3 : 0;
  list.scrollTop += inner.top - outer.top - above;
}

/** Unlike `navigator.clipboard`, this also works over plain HTTP. */
export function copyText(node) {
  getSelection().selectAllChildren(node);
  const plain = (event) => {
    event.clipboardData.setData("text/plain", node.textContent);
    event.preventDefault();
  };
  document.addEventListener("copy", plain);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", plain);
  if (copied) getSelection().removeAllRanges();
  toast(copied ? "Copied." : "The text is selected, ready for you to copy.");
}

export async function copyLink(time) {
  const link = new URL(`?t=${Number(time.toFixed(2))}`, location.href).href;
  history.replaceState(null, "", link);
  // Browsers offer the clipboard only over HTTPS and on this machine.
  const copied = await navigator.clipboard?.writeText(link).then(
    () => true,
    () => false,
  );
  toast(
    copied ? `Copied a link to ${clock(time)}.` : `The address bar now links to ${clock(time)}.`,
  );
}
