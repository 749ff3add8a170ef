import { post } from "../http.js";
import { toast } from "../toast.js";

/** Posts the library's forms without leaving for the library: `data-then` says where to go. */
export function submitInPlace(root) {
  for (const form of root.querySelectorAll("form[data-then]")) {
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const problem = form.querySelector("[role=alert]");
      try {
        await post(form.action, new FormData(form));
        location.assign(form.dataset.then);
      } catch ({ message }) {
        if (problem) Object.assign(problem, { hidden: false, textContent: message });
        else toast(message, "error");
      }
    });
  }
}
