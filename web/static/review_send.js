import { decodePath } from "./review_requests.js";

/**
 * Returns the editors that hold a line comment which is not added yet.
 * @param {HTMLElement} page
 */
function editorsWithText(page) {
  return [...page.querySelectorAll("form")].filter(
    (form) => form.closest(".editor") && form.querySelector("textarea")?.value.trim(),
  );
}

/**
 * Makes "Finish review" list the comments that are typed but not added, since it sends those too.
 * @param {HTMLElement} page
 */
export function listTypedComments(page) {
  const template = document.getElementById("typed-comment");
  if (!(template instanceof HTMLTemplateElement)) return;
  document.getElementById("finish")?.addEventListener("beforetoggle", () => {
    const items = editorsWithText(page).map((editor) => {
      const item = document.importNode(template.content, true);
      const path = decodePath(editor.closest("[data-file]")?.getAttribute("data-file"));
      const lines = new Set([editor.querySelector("select")?.value, editor.querySelector(".last-line")?.textContent]);
      item.querySelector("code")?.append(`${path}:${[...lines].join("-")}`);
      item.querySelector(".comment-body")?.append(editor.querySelector("textarea")?.value ?? "");
      return item;
    });
    document.getElementById("typed-comments")?.replaceChildren(...items);
  });
}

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
      const editors = editorsWithText(page);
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
