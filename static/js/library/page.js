import { offerDialogs } from "./dialogs.js";
import { offerSelection } from "./selection.js";
import { handleUploads } from "./uploads.js";

const filters = document.getElementById("filters");
const list = document.getElementById("live");
const uploadForm = document.getElementById("upload");

// The address follows the filters, so that Back and a reload show the same list.
filters.addEventListener("input", () => {
  filters.elements.page.value = "";
  const chosen = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  history.replaceState(null, "", `${chosen}` ? `?${chosen}` : location.pathname);
});

const refresh = () => filters.requestSubmit();
document.addEventListener("saved", refresh);
addEventListener("pageshow", ({ persisted }) => persisted && refresh());

// Moving, uploading or importing may have made a show.
list.addEventListener("htmx:afterSwap", () => {
  const { show } = filters.elements;
  const known = new Set([...show.options].map((option) => option.value));
  [...(document.getElementById("shows-now")?.content.children ?? [])].forEach((option, index) => {
    if (known.has(option.value)) return;
    show.add(new Option(option.text, option.value), index);
    show.hidden = false;
    document.getElementById("show-names")?.append(new Option("", option.text));
  });
});

/** Whether a new recording is in the list, which filters and dates may keep it out of. */
async function isListed(id) {
  const answered = new Promise((resolve) => {
    filters.addEventListener("htmx:afterRequest", resolve, { once: true });
  });
  refresh();
  await answered;
  return document.getElementById(`recording-${id}`) !== null;
}

// A read-only account has neither the form nor the actions.
if (uploadForm) {
  handleUploads(uploadForm, isListed);
  offerDialogs(list);
  offerSelection(list, filters);
}
