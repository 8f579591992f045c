/**
 * Adds each line comment that is typed but not yet added, before the review is sent. If one is refused, the review
 * stays unsent and that comment's editor shows why.
 * @param {HTMLElement} page
 */
export function addCommentsBeforeSending(page) {
  let waiting = false;
  document.addEventListener(
    "submit",
    (event) => {
      const review = event.target;
      if (!(review instanceof HTMLFormElement) || !review.matches("[action$='/send-comments']")) return;
      const editors = [...page.querySelectorAll("form")].filter(
        (form) => form.closest(".editor") && form.querySelector("textarea")?.value.trim(),
      );
      if (editors.length === 0) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      if (waiting) return;
      waiting = true;
      void addAll(page, editors).then((refused) => {
        waiting = false;
        if (!refused) {
          review.requestSubmit(event.submitter);
          return;
        }
        review.closest("section")?.hidePopover();
        refused.querySelector("textarea")?.focus();
      });
    },
    { capture: true },
  );
}

/**
 * Submits the editors in turn, and returns the first that is refused. An editor leaves the page once it is accepted.
 * @param {HTMLElement} page
 * @param {HTMLFormElement[]} editors
 */
async function addAll(page, editors) {
  for (const editor of editors) {
    const cause = editor.querySelector(".cause");
    cause?.replaceChildren();
    await new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (editor.isConnected && !cause?.textContent) return;
        observer.disconnect();
        resolve(undefined);
      });
      observer.observe(page, { childList: true, subtree: true });
      editor.requestSubmit();
    });
    if (editor.isConnected) return editor;
  }
  return undefined;
}
