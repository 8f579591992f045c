/** Keeps the split view readable in a narrow window, where its pairs of lines stand in one column. */
export function orderSplitLines() {
  const narrow = matchMedia("(width < 800px)");
  const update = () => {
    if (narrow.matches) document.querySelectorAll("table.split").forEach(numberPairs);
  };
  narrow.addEventListener("change", update);
  // Later parts of the diff, folded files and hidden lines arrive after the page.
  new MutationObserver(update).observe(document.body, { childList: true, subtree: true });
  update();
}

/**
 * Numbers a file's pairs for the style sheet. Changed pairs that follow each other share a number.
 * @param {Element} table
 */
function numberPairs(table) {
  let place = 0;
  let inChange = false;
  for (const pair of table.querySelectorAll("tbody")) {
    const changed = pair.querySelector(".added, .deleted") !== null;
    if (!changed || !inChange) place++;
    inChange = changed;
    pair.style.setProperty("--place", String(place));
  }
}
