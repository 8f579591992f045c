import { patch } from "./fragments.js";

/**
 * Lets a person write, edit and delete comments on lines. The server keeps them as drafts.
 * @param {HTMLElement} page
 */
export function handleComments(page) {
  page.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    const row = target.closest("tr");
    if (target.matches(".add-comment")) openEditor(row);
    else if (target.hasAttribute("data-edit")) openEditor(row?.previousElementSibling);
    else if (target.dataset.delete) void deleteDraft(target, target.dataset.delete);
  });
  // A reload brings back what was being typed.
  for (const button of page.querySelectorAll(".add-comment")) {
    const line = button.closest("tr");
    if (line && sessionStorage.length > 0 && sessionStorage.getItem(storageKeyOf(line))) openEditor(line);
  }
}

/** @param {Element} line */
function positionOf(line) {
  const file = line.closest("[data-file]")?.getAttribute("data-file") ?? "";
  return {
    path: new URLSearchParams(`path=${file}`).get("path") ?? "",
    line: line.querySelector("button")?.value ?? "",
    removed: String(line.matches(".deleted")),
  };
}

/** @param {Element} line */
function storageKeyOf(line) {
  return location.pathname + JSON.stringify(positionOf(line));
}

/** @param {Element | null | undefined} line */
function openEditor(line) {
  const template = document.getElementById("comment-editor");
  if (!line || !(template instanceof HTMLTemplateElement)) return;
  const next = line.nextElementSibling;
  if (next?.matches(".editor")) {
    next.querySelector("textarea")?.focus();
    return;
  }
  const draft = next?.matches(".draft") ? next : null;
  const editor = document.importNode(template.content, true).firstElementChild;
  const box = editor?.querySelector("textarea");
  if (!editor || !box) return;
  const key = storageKeyOf(line);
  const close = () => {
    sessionStorage.removeItem(key);
    editor.remove();
    line.querySelector("button")?.focus();
  };

  box.value = sessionStorage.getItem(key) ?? draft?.querySelector(".comment-body")?.textContent ?? "";
  box.addEventListener("input", () => {
    sessionStorage.setItem(key, box.value);
  });
  editor.addEventListener("reset", () => {
    draft?.removeAttribute("hidden");
    close();
  });
  editor.addEventListener("submit", (event) => {
    event.preventDefault();
    send({ ...positionOf(line), body: box.value }).then(
      (saved) => {
        draft?.remove();
        if (saved && editor.isConnected) editor.after(saved);
        close();
      },
      (/** @type {unknown} */ error) => editor.querySelector(".cause")?.replaceChildren(reasonOf(error)),
    );
  });
  draft?.toggleAttribute("hidden", true);
  line.after(editor);
  box.focus();
}

/**
 * @param {HTMLButtonElement} button
 * @param {string} id
 */
async function deleteDraft(button, id) {
  try {
    await send({ delete: id });
    document.getElementById(`draft-${id}`)?.remove();
  } catch {
    button.textContent = "Not deleted. Try again";
  }
}

/** An error whose message the server wrote for the person to read. */
class Refusal extends Error {}

/** @param {unknown} error */
function reasonOf(error) {
  return error instanceof Refusal
    ? error.message
    : "That was not saved. Check that you are online and signed in, then try again.";
}

/**
 * Saves or deletes a draft comment, and updates the list of drafts. Returns the saved draft's table row, if any.
 * @param {Record<string, string>} fields
 */
async function send(fields) {
  const context = document.getElementById("comment-context");
  if (!(context instanceof HTMLFormElement)) return null;
  const body = new URLSearchParams(fields);
  for (const { name, value } of context.querySelectorAll("input")) body.set(name, value);
  const response = await fetch(context.action, { method: "POST", body, redirect: "error" });
  const text = await response.text();
  if (!response.ok) {
    const hasMessage = response.headers.get("Content-Type")?.startsWith("text/plain");
    throw hasMessage ? new Refusal(text) : new Error(response.statusText);
  }
  patch(text);
  return new DOMParser().parseFromString(text, "text/html").querySelector("tr");
}
