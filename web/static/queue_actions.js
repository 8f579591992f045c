import { currentRow, select, selectedIDs } from "./queue_rows.js";

const reportDurationMs = 4000;
const maxNamedTasks = 10;

/**
 * Fetches the page that an action shows in a browser without scripts, and returns the element with the given ID.
 * @param {string} id
 * @param {string} address
 * @param {RequestInit} request
 */
async function fetchElement(id, address, request = {}) {
  const response = await fetch(address, request).catch(() => null);
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  const part = page.getElementById(id);
  if (part) return part;
  throw new Error(
    page.querySelector(".notice h1 + p")?.textContent ??
      "Handoff did not answer. Check what the queue shows, then try again.",
  );
}

/**
 * Shows an action's outcome for a few seconds, or until it is dismissed if anything was refused or is left to do.
 * @param {Element} outcome
 */
function report(outcome) {
  document.getElementById("report")?.replaceChildren(outcome);
  if (!outcome.matches(".refused, [data-stay]")) setTimeout(outcome.remove.bind(outcome), reportDurationMs);
}

/** @param {unknown} failure */
function reportFailure(failure) {
  const outcome = Object.assign(document.createElement("div"), { id: "outcome", className: "card refused" });
  const dismiss = Object.assign(document.createElement("a"), { href: "/", textContent: "Done" });
  dismiss.dataset.dismiss = "";
  outcome.append(failure instanceof Error ? failure.message : "That failed.", dismiss);
  report(outcome);
}

/**
 * @param {string} action
 * @param {string[]} ids
 * @param {string} assignee
 */
function bulkRequest(action, ids, assignee = "") {
  const csrf = document.querySelector("#bulk [name=csrf]")?.getAttribute("value") ?? "";
  const fields = [["csrf", csrf], ["do", action], ["assignee_id", assignee], ...ids.map((id) => ["id", id])];
  return { method: "POST", body: new URLSearchParams(fields) };
}

/** @param {string[]} ids */
function questionToClose(ids) {
  const what = ids.length === 1 ? "this task" : `these ${String(ids.length)} tasks`;
  const titles = ids
    .slice(0, maxNamedTasks)
    .map((id) => `• ${document.getElementById(`task-${id}`)?.textContent ?? id}`);
  if (ids.length > maxNamedTasks) titles.push(`and ${String(ids.length - maxNamedTasks)} more`);
  const effect = "Branches stay, and pull requests stay open. A closed task can be reopened.";
  return [`Close ${what}?`, titles.join("\n"), effect].join("\n\n");
}

/**
 * @param {string} action
 * @param {string[]} ids
 * @param {string} assignee
 */
export function act(action, ids, assignee = "") {
  if (action === "close" && !confirm(questionToClose(ids))) return;
  fetchElement("outcome", "/bulk", bulkRequest(action, ids, assignee)).then((outcome) => {
    select((box) => box.checked && !ids.includes(box.value));
    report(outcome);
  }, reportFailure);
}

/** @param {HTMLElement} root */
export function handleActions(root) {
  const dialog = document.getElementById("reassign");
  if (!(dialog instanceof HTMLDialogElement)) return;
  /** The tasks that the dialog is about, and the row that had the focus before it opened. */
  let reassigning = { ids: [""], opener: "" };
  // An update may have replaced the element to which the dialog would return the focus.
  dialog.addEventListener("close", () =>
    document.getElementById(`task-${reassigning.opener}`)?.focus({ preventScroll: true }),
  );
  const askForAssignee = (/** @type {string[]} */ ids, /** @type {Promise<Element>} */ loading) => {
    const opener = currentRow()?.dataset.task ?? ids[0] ?? "";
    loading.then((form) => {
      reassigning = { ids, opener };
      dialog.replaceChildren(form);
      dialog.showModal();
    }, reportFailure);
  };

  root.addEventListener("submit", (event) => {
    const button = event.submitter;
    if (!(button instanceof HTMLButtonElement) || button.form?.method === "dialog" || button.form?.id === "filters") {
      return;
    }
    event.preventDefault();
    const id = button.closest("[data-task]")?.getAttribute("data-task");
    const ids = id ? [id] : selectedIDs();
    if (dialog.open) {
      dialog.close();
      act("reassign", reassigning.ids, button.value);
    } else if (button.value === "reassign") {
      askForAssignee(ids, fetchElement("assignees", "/bulk", bulkRequest("reassign", ids)));
    } else if (id && !button.dataset.do) {
      askForAssignee(ids, fetchElement("assignees", button.formAction));
    } else {
      act(button.dataset.do ?? button.value, ids);
    }
  });
  root.addEventListener("click", (event) => {
    if (!(event.target instanceof Element) || !event.target.matches("[data-dismiss]")) return;
    event.preventDefault();
    if (dialog.open) dialog.close();
    else event.target.closest("#outcome")?.remove();
  });
}
