// A show's sample picture follows the colours and the shape as they are tried.

const form = document.querySelector("#style");
const sample = document.querySelector("#sample");

form?.addEventListener("change", () => {
  const tried = ["background", "accent", "shape"].map((name) => [name, form.elements[name].value]);
  sample.src = new URL(`?${new URLSearchParams(tried)}`, sample.src);
});
