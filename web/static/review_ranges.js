// A line of a diff is a row with data-side and data-line. A range is some lines of one side of one file.

/**
 * Returns the line that an event happened on, if it takes comments.
 * @param {EventTarget | null} target
 */
export function lineAt(target) {
  const row = target instanceof Element ? target.closest("tr") : null;
  return row?.dataset.line && row.querySelector(".add-comment") ? row : null;
}

/** @param {HTMLElement} line */
export function numberOf(line) {
  return Number(line.dataset.line);
}

/**
 * Returns the shown lines that are in the same file and on the same side as a line, in order.
 * @param {HTMLElement} line
 */
export function linesBeside(line) {
  const rows = line.closest("[data-file]")?.querySelectorAll("tr") ?? [];
  return [...rows].filter((row) => row.dataset.side === line.dataset.side);
}

/**
 * Returns the lines from one row to another, in either order. If their sides differ, the lower row's side counts.
 * @param {HTMLTableRowElement} one
 * @param {HTMLTableRowElement} other
 */
export function rangeBetween(one, other) {
  const isInOrder = one.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING;
  const [upper, lower] = isInOrder ? [one, other] : [other, one];
  const lines = linesBeside(lower).filter(
    (line) => line === upper || upper.compareDocumentPosition(line) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  return lines.filter((line) => numberOf(line) <= numberOf(lower));
}

/**
 * @param {Element} one
 * @param {Element} other
 */
export function inSameFile(one, other) {
  return one.closest("[data-file]") === other.closest("[data-file]");
}

/**
 * @param {Element[]} lines
 * @param {boolean} chosen
 */
export function highlight(lines, chosen) {
  for (const line of lines) line.classList.toggle("chosen", chosen);
}

/**
 * Calls choose with the range when the mouse is dragged from a line's comment button to another line.
 * @param {HTMLElement} page
 * @param {(lines: HTMLTableRowElement[]) => void} choose
 */
export function onDrag(page, choose) {
  /** @type {HTMLTableRowElement | null} */
  let start = null;
  /** @type {HTMLTableRowElement[]} */
  let lines = [];
  page.addEventListener("mousedown", ({ target, button }) => {
    if (button === 0 && target instanceof Element && target.matches(".add-comment")) start = lineAt(target);
  });
  page.addEventListener("mouseover", ({ target }) => {
    const end = lineAt(target);
    if (!start || !end || !inSameFile(start, end)) return;
    highlight(lines, false);
    lines = start === end ? [] : rangeBetween(start, end);
    highlight(lines, true);
  });
  addEventListener("mouseup", () => {
    highlight(lines, false);
    if (lines.length > 0) choose(lines);
    start = null;
    lines = [];
  });
}
