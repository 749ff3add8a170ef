// Dropping a file, and refusing one that is too large before it is sent.

function watch(zone) {
  const input = zone.querySelector("input");

  input.addEventListener("change", () => {
    const tooLarge = input.files[0]?.size > Number(zone.dataset.maxBytes);
    input.setCustomValidity(tooLarge ? "This file is over the 20 MB limit for annotations." : "");
    if (tooLarge) input.reportValidity();
  });
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change"));
    input.form.requestSubmit();
  });
}

document.querySelectorAll(".truth-drop").forEach(watch);
