// A menu hangs from its button's right edge, and moves sideways if that would leave the screen.

const MARGIN = 12;

function keepOnScreen(items) {
  items.style.translate = "";
  const { left, right } = items.getBoundingClientRect();
  const room = document.documentElement.clientWidth - MARGIN - right;
  items.style.translate = `${Math.max(MARGIN - left, Math.min(0, room))}px`;
}

const placeAll = () => document.querySelectorAll(".menu[open] > .menu-items").forEach(keepOnScreen);

// Unlike the toggle event, this comes before the menu is drawn.
new MutationObserver(placeAll).observe(document.body, { subtree: true, attributeFilter: ["open"] });
addEventListener("resize", placeAll);
