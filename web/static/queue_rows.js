// The queue's focus and selection. Both survive a live update, for the rows that are still there.

const rows = () => [...document.querySelectorAll("li")].filter((row) => row.dataset.task);

/** @param {ParentNode} within */
const boxes = (within = document) => [...within.querySelectorAll("input")].filter((box) => box.name === "id");

export const currentRow = () => rows().find((row) => row.contains(document.activeElement)) ?? null;

export const selectedIDs = () =>
  boxes()
    .filter((box) => box.checked)
    .map((box) => box.value);

/** @param {number} index */
export function focusRow(index) {
  const all = rows();
  const row = all[Math.max(0, Math.min(index, all.length - 1))];
  row?.querySelector("a")?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

/** @param {number} step */
export function moveFocus(step) {
  const row = currentRow();
  focusRow(row ? rows().indexOf(row) + step : 0);
}

/** @param {(box: HTMLInputElement) => boolean} wanted */
export function select(wanted) {
  for (const box of boxes()) box.checked = wanted(box);
  showSelection();
}

function showSelection() {
  const count = document.getElementById("selected");
  const text = `${String(selectedIDs().length)} selected`;
  if (count && count.textContent !== text) count.textContent = text;
  for (const lane of document.querySelectorAll(".lane")) {
    const selectAll = lane.querySelector("input");
    const laneBoxes = boxes(lane);
    if (!selectAll) continue;
    selectAll.checked = laneBoxes.length > 0 && laneBoxes.every((box) => box.checked);
    selectAll.indeterminate = !selectAll.checked && laneBoxes.some((box) => box.checked);
  }
}

const tabs = () => document.querySelector("#lanes .tabs");

/** Scrolls the tabs sideways, and never the page. */
function showCurrentTab() {
  const tab = tabs()?.querySelector("[aria-current]")?.getBoundingClientRect();
  if (tab) tabs()?.scrollBy({ left: tab.left + tab.width / 2 - innerWidth / 2 });
}

/** @param {HTMLElement} root */
export function handleRows(root) {
  root.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement)) return;
    const lane = target.matches(".pick-all") ? target.closest(".lane") : null;
    select((box) => (lane?.contains(box) ? target.checked : box.checked));
  });
  root.addEventListener("reset", () => {
    select(() => false);
  });

  /** The focused row and the tabs' scroll position, saved just before an update. */
  let before = { task: "", index: -1, tabsScroll: -1 };
  root.addEventListener("updating", () => {
    const row = currentRow();
    before = {
      task: row?.dataset.task ?? "",
      index: row ? rows().indexOf(row) : -1,
      tabsScroll: tabs()?.scrollLeft ?? -1,
    };
  });
  root.addEventListener("updated", () => {
    showSelection();
    if (before.tabsScroll < 0) showCurrentTab();
    else tabs()?.scrollTo({ left: before.tabsScroll });
    if (before.index < 0 || currentRow()) return;
    // The update removed the focused element. Focus the same task's row, or else the row now at that position.
    const same = rows().findIndex((row) => row.dataset.task === before.task);
    focusRow(same < 0 ? before.index : same);
  });
  // A phone also reports a resize when its address bar hides, which must not move the tabs.
  let width = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== width) showCurrentTab();
    width = innerWidth;
  });
  showCurrentTab();
  showSelection();
}
