// A new subscription leads on to its show, but not while someone types in a dialog.

document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (document.querySelector("dialog[open]")) event.preventDefault();
});
