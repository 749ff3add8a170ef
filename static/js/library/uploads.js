// Sends chosen or dropped files one after another, each with its own progress.

import { HttpError, requestHeaders } from "../http.js";

const BROKEN = "The upload broke off. Check the connection, then add the file again.";
const TRANSCRIPT = /\.(srt|vtt|json)$/i;

const stem = (file) => file.name.replace(/\.[^.]*$/, "");

export function handleUploads(form, isListed) {
  let queue = Promise.resolve();
  let unfinished = 0;
  const add = (files, paired = true) => {
    // A transcript goes with the recording of the same name, unless they may be of two folders.
    const texts = new Map(files.filter((x) => TRANSCRIPT.test(x.name)).map((x) => [stem(x), x]));
    const sounds = new Set(files.filter((x) => paired && !TRANSCRIPT.test(x.name)).map(stem));
    for (const file of files) {
      if (TRANSCRIPT.test(file.name) && sounds.has(stem(file))) continue;
      const upload = new Upload(file, form);
      if (sounds.has(stem(file)) && texts.has(stem(file))) upload.body.set("transcript", texts.get(stem(file)));
      unfinished += 1;
      queue = queue.then(() => upload.send(isListed)).finally(() => (unfinished -= 1));
    }
  };
  const input = form.elements.file;
  input.addEventListener("change", () => {
    add([...input.files]);
    input.value = "";
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  acceptDrops(add);
  addEventListener("beforeunload", (event) => unfinished && event.preventDefault());
}

function acceptDrops(add) {
  const mark = (on) => document.body.classList.toggle("dragging", on);
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    mark(true);
  });
  addEventListener("dragleave", (event) => event.relatedTarget || mark(false));
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    mark(false);
    // The items are gone once this handler first waits.
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    add(dropped.filter(([entry]) => !entry?.isDirectory).map(([, file]) => file));
    for (const [entry] of dropped) if (entry?.isDirectory) add(await filesIn(entry), false);
  });
}

async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [await new Promise((...settle) => entry.file(...settle))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((...settle) => reader.readEntries(...settle));
    if (!entries.length) return files.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
    for (const child of entries) files.push(...(await filesIn(child)));
  }
}

class Upload {
  #request = new XMLHttpRequest();

  constructor(file, form) {
    this.url = form.action;
    this.body = new FormData(form);
    this.body.set("file", file);
    this.row = document.getElementById("upload-row").content.firstElementChild.cloneNode(true);
    this.bar = this.row.querySelector("progress");
    this.note = this.row.querySelector("span");
    this.button = this.row.querySelector("button");
    this.row.querySelector("strong").textContent = file.name;
    this.note.textContent = "Waiting";
    this.button.addEventListener("click", () => {
      this.row.remove();
      this.#request.abort();
    });
    document.getElementById("uploads").append(this.row);
    if (file.size > Number(form.dataset.maxBytes)) this.#end("error", form.dataset.tooLarge);
  }

  async send(isListed) {
    // Cancelled or refused while it waited.
    if (!this.bar.isConnected) return;
    const { status, response } = await this.#transfer();
    if (status !== 200) return this.#end("error", status ? new HttpError(status, response).message : BROKEN);
    const link = Object.assign(document.createElement("a"), { href: response.url, textContent: response.title });
    if (!response.created) this.#end("info", "Already in the library as ", link);
    else if (await isListed(response.id)) this.row.remove();
    else this.#end("info", "Added as ", link, ". It is not among those listed below.");
  }

  // fetch() cannot report an upload's progress.
  #transfer() {
    const request = this.#request;
    request.open("POST", this.url);
    request.responseType = "json";
    for (const header of Object.entries(requestHeaders())) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => {
      this.bar.value = loaded / total;
      this.note.textContent = `Uploading ${Math.floor((100 * loaded) / total)}%`;
    };
    request.upload.onload = () => {
      this.note.textContent = "Checking the file";
      // The server has it all, so it is too late to cancel.
      this.button.disabled = true;
    };
    request.send(this.body);
    return new Promise((resolve) => (request.onloadend = () => resolve(request)));
  }

  #end(tone, ...message) {
    this.row.classList.add(tone);
    this.bar.remove();
    this.note.removeAttribute("aria-live");
    this.note.replaceChildren(...message);
    this.button.disabled = false;
    this.button.setAttribute("aria-label", "Dismiss");
  }
}
