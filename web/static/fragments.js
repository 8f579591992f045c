// The server renders all HTML. This module only inserts it into the page.

import { focusRegion } from "./focus.js";

const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const dateTimeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {ParentNode} root */
export function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    if (time.hasAttribute("data-exact")) continue;
    const moment = new Date(time.dateTime);
    time.title = dateTimeFormat.format(moment);
    if (time.hasAttribute("data-clock")) {
      time.textContent = moment.toDateString() === new Date().toDateString() ? timeFormat.format(moment) : time.title;
    }
  }
}

/** @param {string} html */
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  showLocalTimes(template.content);
  return template.content;
}

/**
 * Replaces each element on the page that has the same ID as an element in the HTML. An element with a new ID is
 * appended to the container that its data-into attribute names.
 * @param {string} html
 */
export function patch(html) {
  for (const next of [...parse(html).children]) {
    const current = document.getElementById(next.id);
    if (current) replace(current, next);
    else document.getElementById(next.getAttribute("data-into") ?? "")?.append(next);
  }
}

/**
 * Replaces an element, but preserves the focus and which <details> are open. A descendant with data-keep is not
 * replaced, so text that was typed or streamed into it survives.
 * @param {Element} current
 * @param {Element} next
 */
function replace(current, next) {
  for (const details of next.querySelectorAll("details")) {
    const shown = document.getElementById(details.id);
    if (shown instanceof HTMLDetailsElement) details.open = shown.open;
  }
  if (current.isEqualNode(next)) return;
  const focused = current.contains(document.activeElement) ? document.activeElement?.id : undefined;
  for (const placeholder of next.querySelectorAll("[data-keep]")) {
    const kept = document.getElementById(placeholder.id);
    if (kept) placeholder.replaceWith(kept);
  }
  current.replaceWith(next);
  if (focused === undefined) return;
  document.getElementById(focused)?.focus({ preventScroll: true });
  if (!next.contains(document.activeElement)) focusRegion(next);
}

/** Makes each button with data-load fetch that URL, and replace the enclosing data-slot element with the result. */
export function loadOnClick() {
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement) || !target.dataset.load) return;
    target.disabled = true;
    load(target.dataset.load, target.closest("[data-slot]")).catch(() => {
      target.disabled = false;
      target.textContent = "That did not load. Try again";
    });
  });
  for (const button of document.querySelectorAll("button")) {
    if (button.hasAttribute("data-load-at-once")) button.click();
  }
  // A slot that shows work in progress has a button with data-load-soon, until that work ends.
  setInterval(() => {
    const button = document.querySelector("[data-load-soon]");
    if (button instanceof HTMLButtonElement && !document.hidden) button.click();
  }, 2000);
}

/**
 * @param {string} address
 * @param {Element | null} slot
 */
async function load(address, slot) {
  slot?.replaceWith(parse(await fetchHTML(address)));
}

/**
 * @param {string} address
 * @param {AbortSignal | null} signal
 */
export async function fetchHTML(address, signal = null) {
  const response = await fetch(address, { redirect: "error", signal });
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}
