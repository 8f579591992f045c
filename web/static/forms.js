import { keepDrafts } from "./drafts.js";
import { addRow, isPosted } from "./fields.js";
import { keepFocusAcrossForms } from "./focus.js";

export function enhanceForms() {
  // The answer to a form becomes an ordinary page in the history, so that reloading it sends nothing.
  const { reloadAddress } = document.body.dataset;
  if (reloadAddress) history.replaceState(null, "", reloadAddress);
  ignoreSecondClick();
  stayWhileOffline();
  confirmFirst();
  showWhenBusy();
  submitWithKeyboard();
  for (const form of document.forms) {
    if (form.hasAttribute("data-submit-at-once")) form.requestSubmit();
  }
  for (const button of document.querySelectorAll("[data-add-row]")) {
    button.addEventListener("click", () => {
      addRow(button)?.querySelector("input")?.focus();
    });
  }
  keepFocusAcrossForms();
  keepDrafts();
}

/** The second click of a double click can land on another button, which the first one has put there. */
function ignoreSecondClick() {
  document.addEventListener(
    "click",
    (event) => {
      const button = event.target instanceof Element ? event.target.closest("button") : null;
      if (event.detail > 1 && button?.type === "submit" && button.form) event.preventDefault();
    },
    { capture: true },
  );
}

/** Keeps the page on the screen, which the browser would replace with its own error. */
function stayWhileOffline() {
  const notice = document.getElementById("not-sent");
  let reachable = false;
  document.addEventListener(
    "submit",
    (event) => {
      const form = event.target;
      notice?.toggleAttribute("hidden", true);
      if (navigator.onLine || reachable || !isPosted(form)) return;
      cancel(event);
      // A server on this machine needs no network.
      fetch("/livez").then(
        () => {
          reachable = true;
          form.requestSubmit(event.submitter);
          reachable = false;
        },
        () => notice?.toggleAttribute("hidden", false),
      );
    },
    { capture: true },
  );
}

/** @param {Event} event */
function cancel(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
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
      const ifUnsent = event.submitter?.dataset.confirmUnsent;
      const always = event.submitter?.dataset.confirm ?? form?.dataset.confirm;
      const question = [hasUnsentText(form) && ifUnsent, always].filter(Boolean).join(" ");
      if (question && !confirm(question)) cancel(event);
    },
    { capture: true },
  );
}

/**
 * Reports whether the page has typed text or files that the form will not send.
 * @param {HTMLFormElement | null} form
 */
function hasUnsentText(form) {
  if ([...document.querySelectorAll(".attach .files li")].some((file) => !form?.contains(file))) return true;
  return [...document.querySelectorAll("textarea")].some(
    (box) => box.form !== form && box.value.trim() !== "" && box.value !== box.defaultValue,
  );
}

function submitWithKeyboard() {
  document.addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
    if (key === "Enter" && (ctrlKey || metaKey) && target instanceof HTMLTextAreaElement) target.form?.requestSubmit();
  });
}
