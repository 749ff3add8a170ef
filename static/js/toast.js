/** A passing message. `tone` is "info", "success", "warning" or "error". */
export function toast(text, tone = "info") {
  const notice = document.createElement("p");
  notice.className = `notice ${tone}`;
  notice.textContent = text;
  notice.addEventListener("click", () => notice.remove());
  document.querySelector(".toasts").append(notice);
  setTimeout(() => notice.remove(), tone === "error" ? 10000 : 4000);
}
