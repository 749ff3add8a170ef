// Parts of a page that htmx keeps current. A poll never disturbs what the reader is doing.

import { csrfToken, HttpError } from "./http.js";

const offline = document.getElementById("offline");
let pressed = false;

for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
  addEventListener(type, () => (pressed = type === "pointerdown"), true);
}
for (const type of ["blur", "contextmenu"]) addEventListener(type, () => (pressed = false));

const isPoll = ({ requestConfig }) => !requestConfig.triggeringEvent;

/** Replacing `part` now would lose a click, a selection, an open menu or a dialog's way back. */
function inUse(part) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && selection.containsNode(part, true);
  const open = part.querySelector(".menu[open]") ?? document.querySelector("dialog[open]");
  return pressed || selected || open !== null;
}

function errorOf({ status, response }) {
  try {
    return new HttpError(status, JSON.parse(response));
  } catch {
    return new HttpError(status);
  }
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
});

document.addEventListener("htmx:beforeRequest", (event) => {
  if (isPoll(event.detail) && document.hidden) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError) offline.hidden = true;
  if (isPoll(detail) && inUse(detail.target)) detail.shouldSwap = false;
});

for (const type of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  document.addEventListener(type, ({ detail }) => {
    offline.textContent = `${errorOf(detail.xhr).message} What is shown may be out of date.`;
    offline.hidden = false;
  });
}
