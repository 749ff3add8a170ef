const REFRESH_MS = 5000;

async function freshStatus() {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.getElementById("status");
}

async function refresh() {
  // Replacing the text would drop the selection of someone who is copying an error.
  if (!document.hidden && getSelection().isCollapsed) {
    const fresh = await freshStatus().catch(() => null);
    document.getElementById("unreachable").hidden = Boolean(fresh);
    if (fresh) document.getElementById("status").replaceWith(fresh);
  }
  setTimeout(refresh, REFRESH_MS);
}

setTimeout(refresh, REFRESH_MS);
