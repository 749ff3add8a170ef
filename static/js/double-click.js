// A click that has sent something to the server makes the rest of its double click do nothing,
// whatever lies under the pointer by then. A button with `data-repeats` counts every click.

let sent = false;

const note = () => (sent = true);
document.addEventListener("post", note);
addEventListener("submit", (event) => event.defaultPrevented || note());
document.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (detail.requestConfig.verb !== "get") note();
});

function ignoreRepeat(event) {
  if (event.detail < 2) sent = false;
  else if (sent && !event.target.closest("[data-repeats]")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", ignoreRepeat, true);
