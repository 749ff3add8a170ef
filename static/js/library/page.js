import { handleActions } from "./actions.js";
import { LiveList } from "./list.js";
import { handleUploads } from "./uploads.js";

const list = new LiveList(document.getElementById("filters"));
const uploadForm = document.getElementById("upload");

// A read-only account has neither the form nor the actions.
if (uploadForm) {
  handleUploads(uploadForm, () => list.refresh());
  handleActions(document.getElementById("recordings"), () => list.refresh());
}
