/** Makes every diff on the page work, also one that is loaded later. */
export function enhanceDiffs() {
  document.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement && target.dataset.lines) void showLines(target, target.dataset.lines);
  });
  document.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.dataset.mark) markViewed(target, target.dataset.mark);
  });
  document.addEventListener("pointerdown", selectOneSide);
  // These events do not bubble.
  document.addEventListener("load", ({ target }) => void describeImage(target), true);
  document.addEventListener("error", ({ target }) => void describeImage(target), true);
  for (const image of document.images) {
    if (image.complete) void describeImage(image);
  }
}

/**
 * Replaces a gap with some of its lines. The focus moves to what is left of the gap, or else to the lines.
 * @param {HTMLButtonElement} button
 * @param {string} address
 */
async function showLines(button, address) {
  const gap = button.closest("[data-gap]");
  const loaded = document.createElement("template");
  try {
    loaded.innerHTML = await request(address);
  } catch (error) {
    gap?.querySelector("[role=alert]")?.remove();
    button.parentElement?.append(alertOf(error));
    return;
  }
  const buttons = [...loaded.content.querySelectorAll("button")];
  const same = buttons.find(({ textContent }) => textContent === button.textContent);
  const next = same ?? buttons[0] ?? loaded.content.querySelector("tr[data-line]");
  if (next instanceof HTMLTableRowElement) next.tabIndex = -1;
  gap?.replaceWith(loaded.content);
  if (next instanceof HTMLElement) next.focus({ preventScroll: true });
}

/** Marks are saved one after another, so that the last click on a box is the one that stays. */
let saving = Promise.resolve();

/**
 * @param {HTMLInputElement} box
 * @param {string} address
 */
function markViewed(box, address) {
  const viewed = box.checked;
  const frame = box.closest(".file-frame");
  frame?.querySelector(":scope > [role=alert]")?.remove();
  showViewed(box);
  saving = saving
    .then(() => saveMark(address, viewed))
    .catch((/** @type {unknown} */ error) => {
      if (box.checked !== viewed) return;
      box.checked = !viewed;
      showViewed(box);
      frame?.append(alertOf(error));
      frame?.lastElementChild?.scrollIntoView({ block: "nearest" });
    });
}

/**
 * @param {string} address
 * @param {boolean} viewed
 */
async function saveMark(address, viewed) {
  const body = new URLSearchParams({ viewed: String(viewed) });
  for (const { name, value } of document.getElementById("viewed-context")?.querySelectorAll("input") ?? []) {
    body.set(name, value);
  }
  await request(address, { method: "POST", body });
}

/**
 * Closes or opens a file, and brings the tree and the count in line with its box.
 * @param {HTMLInputElement} box
 */
function showViewed(box) {
  const file = box.closest(".file-frame")?.querySelector("details");
  if (!file) return;
  const wasScrolledInto = file.getBoundingClientRect().top < box.getBoundingClientRect().top - box.offsetHeight;
  file.open = !box.checked;
  if (wasScrolledInto) file.scrollIntoView();
  document.querySelector(`#file-tree a[href="#${file.id}"]`)?.toggleAttribute("data-viewed", box.checked);
  const count = document.querySelectorAll("#file-tree [data-viewed]").length;
  document.getElementById("viewed-count")?.replaceChildren(String(count));
}

/**
 * Keeps a selection in the split view to the side where it starts, so that copied code is of one version.
 * @param {PointerEvent} event
 */
function selectOneSide({ target }) {
  const row = target instanceof Element ? target.closest(".split tr") : null;
  row?.closest("table")?.setAttribute("data-selecting", row.matches(".deleted, .mirror") ? "old" : "new");
}

/**
 * Gives the size of an image in a diff, or says why the server did not send it.
 * @param {EventTarget | null} image
 */
async function describeImage(image) {
  if (!(image instanceof HTMLImageElement) || !image.closest(".image-diff")) return;
  if (image.naturalWidth > 0) {
    const size = `${String(image.naturalWidth)} × ${String(image.naturalHeight)}`;
    image.parentElement?.querySelector(".muted")?.replaceChildren(size);
    return;
  }
  await request(image.src).catch((/** @type {unknown} */ error) => {
    image.replaceWith(alertOf(error));
  });
}

/** @param {unknown} error */
function alertOf(error) {
  const alert = document.createElement("p");
  alert.className = "callout warn";
  alert.role = "alert";
  alert.textContent = error instanceof Error ? error.message : "";
  return alert;
}

/**
 * Returns the server's answer, or throws an error whose message is for the person to read.
 * @param {string} address
 * @param {RequestInit} options
 */
async function request(address, options = {}) {
  const response = await fetch(address, { ...options, redirect: "error" }).catch(() => null);
  if (response?.ok) return response.text();
  if (response?.headers.get("Content-Type")?.startsWith("text/plain")) throw new Error(await response.text());
  throw new Error("That did not work. Check that you are online and signed in, then try again.");
}
