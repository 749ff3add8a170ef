// Behaviour that every page gets through attributes, since inline handlers are forbidden.

import "./back.js";
import "./double-click.js";
import "./forms.js";
import "./live.js";
import "./menus.js";
import "./picker.js";

const openMenus = () => document.querySelectorAll("details.menu[open]");

document.addEventListener("click", ({ target }) => {
  const chosen = target.closest(".menu-items :is(a, button)");
  for (const menu of openMenus()) {
    if (!menu.contains(target)) menu.open = false;
    else if (chosen) closeAndFocus(menu);
  }
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  target.closest("[data-closes]")?.closest("dialog").close();
});

function closeAndFocus(menu) {
  menu.open = false;
  menu.querySelector("summary").focus();
}

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") openMenus().forEach(closeAndFocus);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
