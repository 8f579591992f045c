// The queue's focus and selection. A live update keeps both for each row that it keeps.

const rows = () => [...document.querySelectorAll("li")].filter((row) => row.dataset.task);

/** @param {ParentNode} within */
const boxes = (within = document) => [...within.querySelectorAll("input")].filter((box) => box.name === "id");

export const currentRow = () => rows().find((row) => row.contains(document.activeElement)) ?? null;

export const selectedIDs = () => boxes().filter((box) => box.checked).map((box) => box.value);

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
    const [all, own] = [lane.querySelector("input"), boxes(lane)];
    if (!all) continue;
    all.checked = own.length > 0 && own.every((box) => box.checked);
    all.indeterminate = !all.checked && own.some((box) => box.checked);
  }
}

/** @param {HTMLElement} root */
export function followRows(root) {
  root.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement)) return;
    const lane = target.matches(".pick-all") ? target.closest(".lane") : null;
    select((box) => (lane?.contains(box) ? target.checked : box.checked));
  });
  root.addEventListener("reset", () => {
    select(() => false);
  });

  /** Where the focus and the tabs were, just before an update. */
  let before = { task: "", index: -1, tabsAt: 0 };
  const tabs = () => root.querySelector(".tabs");
  root.addEventListener("updating", () => {
    const row = currentRow();
    before = { task: row?.dataset.task ?? "", index: row ? rows().indexOf(row) : -1, tabsAt: tabs()?.scrollLeft ?? 0 };
  });
  root.addEventListener("updated", () => {
    showSelection();
    tabs()?.scrollTo({ left: before.tabsAt });
    if (before.index < 0 || currentRow()) return;
    // The focused button is gone, or its whole row, whose place another has then taken.
    const same = rows().findIndex((row) => row.dataset.task === before.task);
    focusRow(same < 0 ? before.index : same);
  });
  tabs()?.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  showSelection();
}
