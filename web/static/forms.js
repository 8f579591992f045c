export function enhanceForms() {
  confirmFirst();
  showWhenBusy();
  submitWithKeyboard();
  for (const form of document.forms) {
    if (form.hasAttribute("data-keep-text")) keepText(form);
    if (form.hasAttribute("data-submit-at-once")) form.requestSubmit();
  }
  for (const button of document.querySelectorAll("[data-add-row]")) {
    button.addEventListener("click", () => {
      addRow(button);
    });
  }
}

/** Marks a submitted form as busy, because testing a model or a repository can take many seconds. */
function showWhenBusy() {
  document.addEventListener("submit", ({ target, defaultPrevented }) => {
    if (target instanceof HTMLFormElement && !defaultPrevented) target.ariaBusy = "true";
  });
  addEventListener("pageshow", () => {
    for (const form of document.forms) form.ariaBusy = null;
  });
}

/** Asks the question that a form or its button has. It listens on the document, because live updates replace forms. */
function confirmFirst() {
  document.addEventListener(
    "submit",
    (event) => {
      const form = event.target instanceof HTMLFormElement ? event.target : null;
      const question = event.submitter?.dataset.confirm ?? form?.dataset.confirm;
      if (question && !confirm(question)) event.preventDefault();
    },
    { capture: true },
  );
}

function submitWithKeyboard() {
  document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
    if (key === "Enter" && (ctrlKey || metaKey) && target instanceof HTMLTextAreaElement) target.form?.requestSubmit();
  });
}

/**
 * Keeps an unsent message through a reload, or a click on another of the page's buttons.
 * @param {HTMLFormElement} form
 */
function keepText(form) {
  const box = form.querySelector("textarea");
  if (!box) return;
  box.value ||= sessionStorage.getItem(form.action) ?? "";
  box.addEventListener("input", () => {
    sessionStorage.setItem(form.action, box.value);
  });
  // A form with files stays on the page until it is accepted, and forgets its text only then.
  document.addEventListener("submit", ({ target, defaultPrevented }) => {
    if (target === form && !defaultPrevented) sessionStorage.removeItem(form.action);
  });
}

/**
 * Adds an empty copy of the row that precedes the button.
 * @param {Element} button
 */
function addRow(button) {
  const row = button.previousElementSibling?.cloneNode(true);
  if (!(row instanceof HTMLElement)) return;
  for (const control of [...row.querySelectorAll("input"), ...row.querySelectorAll("textarea")]) control.value = "";
  button.before(row);
  row.querySelector("input")?.focus();
}
