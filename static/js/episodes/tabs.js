/** Switches the panels under the timeline, and fires "tab" on `root` with the open one's name. */
export function offerTabs(root) {
  const tabs = [...root.querySelectorAll("[role=tab]")];

  function open(chosen) {
    const section = chosen.closest("section");
    const place = section.offsetTop;
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      root.querySelector(`#panel-${tab.dataset.tab}`).hidden = tab !== chosen;
    }
    root.dispatchEvent(new CustomEvent("tab", { detail: chosen.dataset.tab }));
    // Correcting unfolds lanes and, on a narrow screen, moves the panels up to the timeline.
    // On a low screen, little more than the tabs may be in view.
    const cutOff = innerHeight - section.getBoundingClientRect().top < 3 * chosen.offsetHeight;
    if (cutOff || section.offsetTop !== place) bringIntoView(section);
  }

  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => open(tab));
    tab.addEventListener("keydown", ({ key }) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (!direction) return;
      const next = tabs.at((index + direction) % tabs.length);
      next.focus();
      open(next);
    });
  });
}

/** At the foot of the screen if it fits, which leaves the most of the timeline in view. */
function bringIntoView(section) {
  const { top, bottom, height } = section.getBoundingClientRect();
  if (top >= 0 && bottom <= innerHeight) return;
  section.scrollIntoView({ block: height < innerHeight ? "end" : "start" });
}
