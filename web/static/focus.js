// Keeps the keyboard's place when the control that had the focus is gone. The focus goes to the region around it, and
// never to another button, which a second press of Enter would set off.

const regionKey = "focused region";

/** @param {Element | null} region */
export function focusRegion(region) {
  for (const candidate of [region, document.getElementById("main")]) {
    if (!(candidate instanceof HTMLElement)) continue;
    if (candidate.tabIndex < 0) candidate.tabIndex = -1;
    candidate.focus({ preventScroll: true });
    if (document.activeElement === candidate) return;
  }
}

/** On the page that follows a form, focuses the place that the address names, or else the region of that form. */
export function keepFocusAcrossForms() {
  addEventListener("submit", ({ target, defaultPrevented }) => {
    if (defaultPrevented || !(target instanceof Element) || !target.querySelector("[name=csrf]")) return;
    sessionStorage.setItem(regionKey, target.closest("[id]")?.getAttribute("id") ?? "");
  });
  const id = sessionStorage.getItem(regionKey);
  sessionStorage.removeItem(regionKey);
  if (!id || document.activeElement !== document.body || document.querySelector("[autofocus]")) return;
  focusRegion(document.getElementById(location.hash.slice(1) || id));
}
