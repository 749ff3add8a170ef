/** Switches the panels under the timeline, and fires "tab" on `root` with the open one's name. */
export function offerTabs(root) {
  const tabs = [...root.querySelectorAll("[role=tab]")];

  function open(chosen) {
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      tab.tabIndex = tab === chosen ? 0 : -1;
      root.querySelector(`#panel-${tab.dataset.tab}`).hidden = tab !== chosen;
    }
    root.dispatchEvent(new CustomEvent("tab", { detail: chosen.dataset.tab }));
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
