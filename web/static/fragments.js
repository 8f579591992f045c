// The server renders all HTML. This only puts it in place.

const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {ParentNode} root */
export function showLocalTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    if (time.hasAttribute("data-exact")) continue;
    const moment = new Date(time.dateTime);
    time.title = calendar.format(moment);
    if (time.hasAttribute("data-clock")) {
      time.textContent = moment.toDateString() === new Date().toDateString() ? clock.format(moment) : time.title;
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
 * Puts each element in place of the one with its ID. A new one goes to the end of the list that it names.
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
 * Keeps what the reader has folded, unfolded and focused. An element with data-keep stays as it is,
 * with what was typed or streamed into it.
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
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** Has a button with data-load replace the slot around it with more of the page. */
export function loadOnClick() {
  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement) || !target.dataset.load) return;
    target.disabled = true;
    load(target.dataset.load, target.closest("[data-slot]")).catch(() => {
      target.disabled = false;
      target.textContent = "That did not load. Try again";
    });
  });
  for (const button of document.querySelectorAll("button")) if (button.hasAttribute("data-load-at-once")) button.click();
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
