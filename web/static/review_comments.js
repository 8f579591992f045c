import { dropDraft, listDrafts, takeDraft, writeDraft } from "./draft_store.js";
import { patch } from "./fragments.js";
import { highlight, inSameFile, lineAt, linesBeside, numberOf, onDrag, rangeBetween } from "./review_ranges.js";
import { decodePath, post, reasonOf } from "./review_requests.js";
import { handleThreads } from "./review_threads.js";

/** How many earlier lines an editor offers as the start of its range. */
const offeredLines = 40;

/**
 * The editor that was opened last. Shift with another line's button extends its range.
 * @type {Editor | null}
 */
let newest = null;

/** @type {WeakMap<Element, Editor>} */
const editors = new WeakMap();

/**
 * Lets a person write, edit and delete comments on lines. The server keeps them as drafts.
 * @param {HTMLElement} page
 */
export function handleComments(page) {
  handleThreads(page);
  onDrag(page, openOnRange);
  page.addEventListener("click", ({ target, shiftKey }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    const line = lineAt(target.hasAttribute("data-edit") ? lineAbove(target.closest("tr")) : target);
    if (target.dataset.delete) void deleteDraft(target, target.dataset.delete);
    else if (line && shiftKey && newest && inSameFile(newest.line, line)) newest.extendTo(line);
    else if (line) openEditor(line)?.focus();
  });
  reopenEditors(page).at(-1)?.focus();
  addEventListener("draftsleft", () => reopenEditors(page));
  // Later parts of the diff, folded files and hidden lines arrive after the page.
  new MutationObserver(() => reopenEditors(page)).observe(page, { childList: true, subtree: true });
}

/**
 * Brings back what was being typed before a reload, or in a tab that has been closed.
 * @param {HTMLElement} page
 */
function reopenEditors(page) {
  const typed = listDrafts().flatMap(({ name }) => (name.startsWith(`${location.pathname}{`) ? name : []));
  if (typed.length <= page.querySelectorAll(".editor").length) return [];
  return [...page.querySelectorAll(".add-comment")].flatMap((button) => {
    const line = lineAt(button);
    const hasText = line && !editors.has(line) && typed.includes(storageKeyOf(line)) && takeDraft(storageKeyOf(line));
    return (hasText ? openEditor(line) : undefined) ?? [];
  });
}

/** @param {Element | null} row */
function lineAbove(row) {
  while (row && !row.hasAttribute("data-line")) row = row.previousElementSibling;
  return row;
}

/** @param {HTMLElement} line */
function positionOf(line) {
  return {
    path: decodePath(line.closest("[data-file]")?.getAttribute("data-file")),
    line: line.dataset.line ?? "",
    removed: String(line.dataset.side === "LEFT"),
  };
}

/** @param {HTMLElement} line */
function storageKeyOf(line) {
  return location.pathname + JSON.stringify(positionOf(line));
}

/** @param {HTMLTableRowElement[]} lines */
function openOnRange(lines) {
  const [first, last] = [lines.at(0), lines.at(-1)];
  const editor = last ? openEditor(last) : null;
  if (first) editor?.startAt(numberOf(first));
  editor?.focus();
  return editor;
}

/** @param {HTMLTableRowElement} line */
function openEditor(line) {
  const open = editors.get(line);
  const template = document.getElementById("comment-editor");
  if (open || !(template instanceof HTMLTemplateElement)) return open;
  const row = document.importNode(template.content, true).firstElementChild;
  const box = row?.querySelector("textarea");
  const from = row?.querySelector("select");
  return row && box && from ? new Editor(line, row, box, from) : undefined;
}

/** The form under a line, for a comment on a range that ends there. */
class Editor {
  /**
   * @param {HTMLTableRowElement} line
   * @param {Element} row
   * @param {HTMLTextAreaElement} box
   * @param {HTMLSelectElement} from
   */
  constructor(line, row, box, from) {
    this.line = line;
    this.row = row;
    this.box = box;
    this.from = from;
    this.key = storageKeyOf(line);
    /** @type {HTMLElement[]} */
    this.chosen = [];
    const next = line.nextElementSibling;
    this.draft = next instanceof HTMLElement && next.matches(".draft") ? next : null;

    const typed = /** @type {{text: string, from: string} | undefined} */ (takeDraft(this.key));
    box.value = typed?.text ?? this.draft?.querySelector(".comment-body")?.textContent ?? "";
    row.querySelector(".last-line")?.replaceChildren(String(numberOf(line)));
    this.startAt(Number(typed?.from ?? this.draft?.dataset.from ?? numberOf(line)));
    box.addEventListener("input", () => {
      this.remember();
    });
    from.addEventListener("change", () => {
      this.startAt(Number(from.value));
    });
    row.addEventListener("reset", () => {
      this.close();
    });
    row.addEventListener("submit", (event) => {
      event.preventDefault();
      this.save().catch((/** @type {unknown} */ error) => row.querySelector(".cause")?.append(reasonOf(error)));
    });
    this.draft?.toggleAttribute("hidden", true);
    line.after(row);
    editors.set(line, this);
  }

  focus() {
    newest = editors.get(this.line) ?? null;
    this.box.focus();
  }

  remember() {
    if (this.box.value) writeDraft(this.key, { text: this.box.value, from: this.from.value });
    else dropDraft(this.key);
  }

  /** @param {number} first */
  startAt(first) {
    const above = linesBeside(this.line).filter((line) => numberOf(line) <= numberOf(this.line));
    highlight(this.chosen, false);
    this.chosen = above.filter((line) => numberOf(line) >= first);
    highlight(this.chosen, true);
    const options = above.slice(-this.chosen.length - offeredLines).map((line) => {
      const code = line.lastElementChild?.textContent.trim().slice(0, 60) ?? "";
      return new Option(`${String(numberOf(line))}: ${code}`, String(numberOf(line)));
    });
    // A draft can start on a line that is not shown now.
    if (!above.some((line) => numberOf(line) === first)) options.unshift(new Option(String(first)));
    this.from.replaceChildren(...options);
    this.from.value = String(first);
    if (this.box.value) this.remember();
  }

  /**
   * The editor sits under a range's last line, so extending the range downwards moves the text to another editor.
   * @param {HTMLTableRowElement} line
   */
  extendTo(line) {
    const isAbove = line.compareDocumentPosition(this.line) & Node.DOCUMENT_POSITION_FOLLOWING;
    const lines = rangeBetween(isAbove ? this.line : (lineAt(this.chosen[0] ?? null) ?? this.line), line);
    if (lines.at(-1) === this.line) {
      openOnRange(lines);
      return;
    }
    const text = this.box.value;
    this.close();
    const moved = openOnRange(lines);
    if (!moved) return;
    moved.box.value = [moved.box.value, text].filter(Boolean).join("\n\n");
    moved.remember();
  }

  async save() {
    this.row.querySelector(".cause")?.replaceChildren();
    const replaces = this.draft?.id.replace("draft-", "") ?? "";
    const html = await post({ ...positionOf(this.line), start_line: this.from.value, body: this.box.value, replaces });
    patch(html);
    const saved = new DOMParser().parseFromString(html, "text/html").querySelector("tr");
    this.draft?.remove();
    if (saved && this.row.isConnected) this.row.after(saved);
    this.close();
  }

  close() {
    dropDraft(this.key);
    highlight(this.chosen, false);
    editors.delete(this.line);
    if (newest === this) newest = null;
    this.draft?.removeAttribute("hidden");
    this.row.remove();
    this.line.querySelector("button")?.focus();
  }
}

/**
 * @param {HTMLButtonElement} button
 * @param {string} id
 */
async function deleteDraft(button, id) {
  try {
    patch(await post({ delete: id }));
    document.getElementById(`draft-${id}`)?.remove();
  } catch {
    button.textContent = "Not deleted. Try again";
  }
}
