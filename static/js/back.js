// After Back, a browser refills controls with what was last chosen in them, but shows the page
// that the address names. Only what was typed into a form for saving is worth refilling.

const steersView = (control) => control.form?.getAttribute("method") !== "post";
const viewControls = () => [...document.querySelectorAll("input, select")].filter(steersView);

const forget = (control) => control.setAttribute("autocomplete", "off");
viewControls().forEach(forget);
addEventListener("input", ({ target }) => steersView(target) && forget(target), true);

// A page that was kept alive still holds the filters with which it was left.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted) return;
  for (const form of document.querySelectorAll("form[role=search]:not([hx-get])")) form.reset();
});
