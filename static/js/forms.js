// A form with `data-then` is saved without leaving the page, so a refusal or a lost connection
// leaves what was typed in place. Once saved, it goes to the `location` in the answer or else to
// the address in `data-then`; with neither, it closes its dialog and fires "saved".

import { post, posting } from "./http.js";
import { toast } from "./toast.js";

const sending = new WeakSet();

addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || !("then" in form.dataset)) return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  const body = new FormData(form);
  const { submitter } = event;
  if (submitter?.name) body.append(submitter.name, submitter.value);
  const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href;
  try {
    finish(form, await post(url, body));
  } catch (error) {
    refuse(form, error);
  }
  sending.delete(form);
});

function finish(form, answer) {
  const next = answer?.location ?? form.dataset.then;
  form.closest("dialog")?.close();
  if (next) return location.assign(next);
  if (answer?.message) toast(answer.message, "success");
  form.dispatchEvent(new Event("saved", { bubbles: true }));
}

function refuse(form, { message, data }) {
  // Saving again replaces the changes that the message names, and no others.
  for (const [name, value] of Object.entries(data?.conflicts ?? {})) {
    form.elements[`old_${name}`].value = value;
  }
  const problem = form.querySelector("[role=alert]");
  if (problem) Object.assign(problem, { hidden: false, textContent: message });
  else toast(message, "error");
}

// A link waits for what is being saved: a download must have it, and leaving would break it off.
addEventListener("click", async (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  // On a phone, a tap on a link leaves the focus in the field, which has then not been saved.
  document.querySelector("input:focus")?.blur();
  if (!posting.size) return;
  event.preventDefault();
  while (posting.size) {
    await Promise.allSettled(posting);
    await new Promise((resolve) => setTimeout(resolve));
  }
  if (link.isConnected) link.click();
  else location.assign(link.href);
});
