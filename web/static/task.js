/** @param {HTMLElement} root */
export function enhanceTask(root) {
  showWhatComesNext(root);
  lockMessageWhenOver(root);
  root.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLButtonElement && target.dataset.copy) void copy(target.dataset.copy, target);
  });
}

/**
 * A task that is over has no message box, unless the box holds text that its author may want to copy.
 * @param {HTMLElement} root
 */
function lockMessageWhenOver(root) {
  const box = document.getElementById("message-prompt");
  if (!(box instanceof HTMLTextAreaElement)) return;
  const update = () => {
    box.readOnly = document.getElementById("task-head")?.hasAttribute("data-over") ?? false;
    box.form?.toggleAttribute("data-has-text", box.value !== "");
  };
  update();
  new MutationObserver(update).observe(root, { childList: true, subtree: true });
}

/**
 * After sending a message, a person is at the end of the log, and a question or a result appears at the top. This
 * takes them there once, unless they have moved on or begun to type.
 * @param {HTMLElement} root
 */
function showWhatComesNext(root) {
  if (location.hash !== "#composer") return;
  const waiting = new AbortController();
  const { signal } = waiting;
  const show = () => {
    const link = document.querySelector("#needs-you a");
    if (signal.aborted || !(link instanceof HTMLAnchorElement)) return;
    waiting.abort();
    history.replaceState(null, "", location.pathname);
    const target = document.querySelector(link.hash);
    if (!(target instanceof HTMLElement)) return;
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    scrollTo({ top: 0 });
  };
  for (const type of ["wheel", "touchmove", "keydown", "pointerdown"]) {
    addEventListener(type, waiting.abort.bind(waiting), { signal, passive: true });
  }
  root.addEventListener("updated", show, { signal });
}

/**
 * Copies an element's text. Without HTTPS there is no clipboard, so the text is only selected.
 * @param {string} id
 * @param {HTMLButtonElement} button
 */
async function copy(id, button) {
  const source = document.getElementById(id);
  if (!source) return;
  getSelection()?.selectAllChildren(source);
  if (!isSecureContext) return;
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
}
