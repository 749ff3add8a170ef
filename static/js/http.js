// Requests to our own server. Failures throw an error whose message can be shown as it is.

// No answer at all, or a proxy's.
const UNREACHABLE = [0, 502, 503, 504];
const RETRY_MS = 2000;
const BY_STATUS = {
  0: "The server cannot be reached.",
  403: "You are not allowed to do this. Reload the page if you have logged in again.",
  404: "This no longer exists.",
  413: "This file is larger than the server accepts.",
};

export class HttpError extends Error {
  constructor(status, data) {
    super(data?.error ?? BY_STATUS[status] ?? `The server failed (error ${status}).`);
    Object.assign(this, { status, data });
  }
}

export const csrfToken = () => document.querySelector("meta[name=csrf-token]")?.content;

export const requestHeaders = () => ({ "X-CSRFToken": csrfToken(), Accept: "application/json" });

async function send(url, { headers, ...options }) {
  const request = { ...options, headers: { ...requestHeaders(), ...headers } };
  const response = await fetch(url, request).catch((error) => {
    throw error.name === "AbortError" ? error : new HttpError(0);
  });
  const data = await response.json().catch(() => null);
  if (!response.ok) throw new HttpError(response.status, data);
  return data;
}

export const getJson = (url, options = {}) => send(url, options);

/** The posts that are under way. */
export const posting = new Set();

/** Post a FormData as a form, and anything else as JSON. */
export function post(url, body = {}) {
  document.dispatchEvent(new Event("post"));
  const json = { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const answer = send(url, { method: "POST", ...(body instanceof FormData ? { body } : json) });
  posting.add(answer);
  return answer.finally(() => posting.delete(answer));
}

/**
 * For an edit that has no form to wait in: its FormData is sent again until the server is reached.
 * With a form's token, it acts once even if only the answer was lost. So two edits must differ.
 */
export async function postPatiently(url, body) {
  body.set("csrfmiddlewaretoken", csrfToken());
  const notice = document.getElementById("unsaved");
  try {
    for (;;) {
      try {
        return await post(url, body);
      } catch (error) {
        if (!UNREACHABLE.includes(error.status) || error.data) throw error;
      }
      notice.hidden = false;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  } finally {
    notice.hidden = true;
  }
}
