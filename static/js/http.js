// Requests to our own server. Failures throw an error whose message can be shown as it is.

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

/** Post a FormData as a form, and anything else as JSON. */
export function post(url, body = {}) {
  document.dispatchEvent(new Event("post"));
  if (body instanceof FormData) return send(url, { method: "POST", body });
  const headers = { "Content-Type": "application/json" };
  return send(url, { method: "POST", headers, body: JSON.stringify(body) });
}
