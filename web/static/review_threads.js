import { patch } from "./fragments.js";
import { decodePath, post, reasonOf } from "./review_requests.js";

/**
 * Lets a person reply in a thread, resolve it and reopen it, without losing their place in the diff.
 * @param {HTMLElement} page
 */
export function handleThreads(page) {
  page.addEventListener("submit", (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement) || !form.closest(".thread")) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    send(page, form, event.submitter?.getAttribute("value") ?? "send").catch((/** @type {unknown} */ error) => {
      form.ariaBusy = null;
      form.querySelector(".cause")?.replaceChildren(reasonOf(error));
    });
  });
}

/**
 * @param {HTMLElement} page
 * @param {HTMLFormElement} form
 * @param {string} action
 */
async function send(page, form, action) {
  const id = form.closest(".thread")?.id ?? "";
  const body = form.querySelector("textarea")?.value ?? "";
  const html = await post({ do: action, body, path: decodePath(form.dataset.path) }, form.action);
  form.reset();
  patch(html);
  // The answer can be older than an update that has overtaken it, and a new stream sends every thread again.
  page.dispatchEvent(new Event("urlchange"));
  document.getElementById(id)?.querySelector("summary")?.focus();
}
