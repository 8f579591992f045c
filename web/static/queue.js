import { act, handleActions } from "./queue_actions.js";
import { currentRow, focusRow, handleRows, moveFocus, selectedIDs } from "./queue_rows.js";

const searchDebounceMs = 120;
const shortcutsOff = "queue shortcuts off";

/** @param {HTMLElement} root */
export function enhanceQueue(root) {
  handleFilters(root);
  handleRows(root);
  handleActions(root);
  handleKeys();
}

/**
 * When a filter changes, updates the page's URL and reconnects the live stream. The new stream's first message
 * contains the filtered lanes.
 * @param {HTMLElement} root
 */
function handleFilters(root) {
  const form = document.forms.namedItem("filters");
  if (!form) return;
  let pending = 0;
  const apply = () => {
    clearTimeout(pending);
    const query = new URLSearchParams();
    for (const [name, value] of new FormData(form)) {
      if (typeof value === "string" && value.trim()) query.set(name, value.trim());
    }
    history.replaceState(null, "", query.size ? `/?${query.toString()}` : "/");
    root.dataset.live = `/live?${query.toString()}`;
    root.dispatchEvent(new Event("urlchange"));
  };
  form.addEventListener("input", ({ target }) => {
    keepOneOwner(form, target);
    clearTimeout(pending);
    pending = window.setTimeout(apply, target === document.getElementById("search") ? searchDebounceMs : 0);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
}

/**
 * Mine and a person both name the owner, so choosing one clears the other.
 * @param {HTMLFormElement} form
 * @param {EventTarget | null} changed
 */
function keepOneOwner(form, changed) {
  const mine = form.elements.namedItem("mine");
  const person = form.elements.namedItem("person");
  if (!(mine instanceof HTMLInputElement) || !(person instanceof HTMLSelectElement)) return;
  if (changed === mine) person.value = "";
  if (changed === person) mine.checked = false;
}

/**
 * @param {string} selector
 * @param {ParentNode | null} within
 */
function press(selector, within = document) {
  const control = within?.querySelector(selector);
  if (control instanceof HTMLElement) control.click();
}

/**
 * Applies an action to the selected tasks, or to the focused row if none is selected.
 * @param {string} action
 */
function actOnChosen(action) {
  const selected = selectedIDs();
  const focused = currentRow()?.dataset.task;
  if (selected.length) act(action, selected);
  else if (focused) act(action, [focused]);
}

function focusSearch() {
  const search = document.getElementById("search");
  if (!(search instanceof HTMLInputElement)) return;
  search.focus();
  search.select();
}

/** @type {Record<string, (() => void) | undefined>} */
const shortcuts = {
  j: () => moveFocus(1),
  k: () => moveFocus(-1),
  o: () => press(".title", currentRow()),
  x: () => press("input", currentRow()),
  X: () => press(".pick-all", currentRow()?.closest(".lane") ?? null),
  a: () => (selectedIDs().length ? press("#reassign-selected") : press("[form=row-link]", currentRow())),
  c: () => actOnChosen("claim"),
  u: () => actOnChosen("release"),
  r: () => actOnChosen("retry"),
  e: () => actOnChosen("close"),
  m: () => press("#mine"),
  n: () => press("#new-task"),
  "[": () => press("#previous-page"),
  "]": () => press("#next-page"),
  "/": focusSearch,
  "?": () => press("#show-shortcuts"),
  Escape: () => press(document.getElementById("outcome") ? "#outcome [data-dismiss]" : "#bulk [type=reset]"),
};
for (let lane = 0; lane <= 6; lane++) shortcuts[lane] = () => press(`#lanes .tabs a:nth-child(${String(lane + 1)})`);

/** @param {KeyboardEvent} event */
function shortcutFor({ key, target }) {
  if (target instanceof HTMLInputElement && target.type === "search") {
    if (key === "ArrowDown") return () => focusRow(0);
    return key === "Escape" && !target.value ? () => target.blur() : undefined;
  }
  // In a row's checkbox, Enter would press the first button of its form.
  if (key === "Enter" && target instanceof HTMLInputElement && currentRow()) return shortcuts.o;
  if (target instanceof HTMLSelectElement || localStorage.getItem(shortcutsOff)) return undefined;
  if (currentRow() && (key === "ArrowDown" || key === "ArrowUp")) {
    return key === "ArrowDown" ? shortcuts.j : shortcuts.k;
  }
  return shortcuts[key];
}

function handleKeys() {
  const help = document.getElementById("shortcuts");
  const inUse = document.getElementById("use-shortcuts");
  if (!(help instanceof HTMLDialogElement) || !(inUse instanceof HTMLInputElement)) return;
  document.getElementById("show-shortcuts")?.addEventListener("click", () => {
    inUse.checked = !localStorage.getItem(shortcutsOff);
    help.showModal();
  });
  inUse.addEventListener("change", () => {
    localStorage.setItem(shortcutsOff, inUse.checked ? "" : "yes");
  });
  document.addEventListener("keydown", (event) => {
    // Many keyboards need AltGr for a bracket, and Windows reports that as Control and Alt.
    const modified = event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
    if (modified || event.isComposing || document.querySelector("dialog[open]")) return;
    const shortcut = shortcutFor(event);
    if (!shortcut) return;
    event.preventDefault();
    shortcut();
  });
}
