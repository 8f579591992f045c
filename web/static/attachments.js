import { loadFile, storeFile } from "./draft_files.js";
import { randomKey } from "./draft_store.js";
import { draftFilesOf, saveDraftFiles } from "./drafts.js";
import { sendWithFiles } from "./upload.js";

/** @type {WeakMap<Element, Tray>} */
const trays = new WeakMap();

/**
 * Lets people choose, paste or drop files in each form that has the "attach" template. It listens on the document,
 * because live updates add such forms.
 */
export function acceptAttachments() {
  document.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement)) return;
    if (target.type === "file" && target.closest(".attach")) {
      trayOf(target)?.add([...(target.files ?? [])]);
      target.value = "";
    }
    if (target.type === "checkbox") trayOf(target)?.update();
  });
  document.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLSelectElement) trayOf(target)?.update();
  });
  document.addEventListener("paste", (event) => {
    const files = trayOf(event.target)?.filesIn(event) ?? [];
    if (files.length === 0) return;
    event.preventDefault();
    trayOf(event.target)?.add(files);
  });
  document.addEventListener("submit", (event) => {
    trayOf(event.target)?.send(event);
  });
  document.addEventListener("draftfiles", ({ target }) => {
    trayOf(target)?.showDraft();
  });
  acceptDrops();
}

function acceptDrops() {
  /** @param {DragEvent} event */
  const aim = (event) => {
    document.querySelector("form.dropping")?.classList.remove("dropping");
    if (!event.dataTransfer?.types.includes("Files")) return undefined;
    // A drop that just misses would otherwise open the file in place of the page, and lose what was typed.
    const usual = [...document.querySelectorAll("form .attach")].findLast((control) => control.checkVisibility());
    const tray = trayOf(event.target) ?? trayOf(document.querySelector(":popover-open .attach") ?? usual ?? null);
    if (tray) event.preventDefault();
    return tray;
  };
  document.addEventListener("dragover", (event) => aim(event)?.form.classList.add("dropping"));
  document.addEventListener("dragleave", aim);
  document.addEventListener("drop", (event) => aim(event)?.add([...(event.dataTransfer?.files ?? [])]));
}

/**
 * Returns the tray of the form that the target is in, if that form takes files.
 * @param {EventTarget | null} target
 */
function trayOf(target) {
  const form = target instanceof Element ? target.closest("form") : null;
  const control = form?.querySelector(".attach");
  if (!form || !(control instanceof HTMLElement)) return undefined;
  if (!trays.has(control)) trays.set(control, new Tray(form, control));
  return trays.get(control);
}

/** The files that wait to be sent with one form. */
class Tray {
  /**
   * The files that are shown, by their IDs in the form's draft.
   * @type {Map<string, {file: File, item: Element}>}
   */
  shown = new Map();
  /**
   * Set while the draft's files are being read.
   * @type {Promise<void> | undefined}
   */
  loading;

  get files() {
    return [...this.shown.values()].map(({ file }) => file);
  }

  /**
   * @param {HTMLFormElement} form
   * @param {HTMLElement} control
   */
  constructor(form, control) {
    this.form = form;
    this.control = control;
    this.maxFiles = Number(control.dataset.maxFiles);
    this.maxBytes = Number(control.dataset.maxBytes);
    this.maxText = Number(control.dataset.maxText);
    this.optionalWithFiles = form.hasAttribute("data-needs-text") ? null : form.querySelector("textarea[required]");
  }

  /**
   * Returns what a paste attaches: its files, or its text if that is too long for the box.
   * @param {ClipboardEvent} event
   */
  filesIn({ clipboardData, target }) {
    const text = clipboardData?.getData("text/plain") ?? "";
    const files = [...(clipboardData?.files ?? [])];
    // Office programs copy a picture of the text along with it. A file manager's text only names the files.
    const isText = text.trim() !== "" && clipboardData?.types.includes("text/html") && !/^\w+:\S+$/.test(text);
    if (files.length > 0 && !isText) return files;
    if (!(target instanceof HTMLTextAreaElement)) return [];
    const kept = target.value.length - (target.selectionEnd - target.selectionStart);
    const overflows = text.length > this.maxText / 16 && kept + text.length > this.maxText;
    return overflows ? [new File([text], "pasted-text.txt")] : [];
  }

  /** @param {File[]} files */
  add(files) {
    const problems = new Set();
    for (const file of files) {
      if (file.size > this.maxBytes) {
        problems.add(`${file.name} is larger than ${String(this.maxBytes >> 20)} MB, so it was not attached.`);
      } else if (draftFilesOf(this.form).length >= this.maxFiles) {
        problems.add(`Only ${String(this.maxFiles)} files can be sent at once, so the others were not attached.`);
      } else {
        this.keep(file);
      }
    }
    this.showRefusal([...problems].join(" "));
    this.update();
  }

  /** @param {File} file */
  keep(file) {
    const id = randomKey();
    const item = this.show(id, file);
    saveDraftFiles(this.form, [...draftFilesOf(this.form), { id, name: file.name }]);
    item.ariaBusy = "true";
    void storeFile(id, file)
      .catch(() => {
        this.showRefusal(`The browser could not store ${file.name}, so send it before you leave this page.`);
      })
      .finally(() => (item.ariaBusy = null));
  }

  /** @param {string} id */
  drop(id) {
    this.shown.get(id)?.item.remove();
    this.shown.delete(id);
    const others = draftFilesOf(this.form).filter((other) => other.id !== id);
    saveDraftFiles(this.form, others);
  }

  /** Shows the files of the form's draft, and no others. */
  showDraft() {
    const wanted = draftFilesOf(this.form);
    if (wanted.length + this.shown.size === 0) return;
    for (const id of this.shown.keys()) if (!wanted.some((kept) => kept.id === id)) this.drop(id);
    const loading = Promise.all(wanted.map(({ id }) => loadFile(id))).then((files) => {
      if (this.loading !== loading) return;
      this.loading = undefined;
      const lost = [];
      for (const [index, { id, name }] of wanted.entries()) {
        const file = files[index];
        if (this.shown.has(id) || !draftFilesOf(this.form).some((kept) => kept.id === id)) continue;
        if (file) {
          this.show(id, file);
        } else {
          lost.push(name);
          this.drop(id);
        }
      }
      if (lost.length > 0) this.showRefusal(`The browser no longer has ${lost.join(", ")}. Attach that again.`);
      this.update();
    });
    this.loading = loading;
  }

  /**
   * @param {string} id
   * @param {File} file
   */
  show(id, file) {
    const item = document.createElement("li");
    const remove = element("button", "×");
    remove.type = "button";
    remove.className = "plain";
    remove.ariaLabel = `Remove ${file.name}`;
    remove.addEventListener("click", () => {
      this.drop(id);
      this.showRefusal("");
      this.update();
      this.control.querySelector("input")?.focus();
    });
    item.append(element("span", file.name), element("small", sizeOf(file)), remove);
    if (isImage(file)) void addPreview(item, file);
    this.shown.set(id, { file, item });
    this.control.querySelector(".files")?.append(item);
    return item;
  }

  update() {
    const count = this.files.length;
    this.optionalWithFiles?.toggleAttribute("required", count === 0);
    this.say(count === 0 ? "" : `${String(count)} ${count === 1 ? "file" : "files"} attached.`);
    const model = this.form.querySelector("select[name=model]");
    const hasImages = this.files.some(isImage) || this.form.querySelector("[data-image]:checked") !== null;
    for (const warning of this.form.querySelectorAll("[data-blind-model]")) {
      const isChosen =
        !(model instanceof HTMLSelectElement) || model.value === warning.getAttribute("data-blind-model");
      warning.toggleAttribute("hidden", !hasImages || !isChosen);
    }
  }

  /**
   * Sends a form that has files without leaving the page, so that it can show the progress.
   * @param {SubmitEvent} event
   */
  send(event) {
    if (this.loading && !event.defaultPrevented) {
      event.preventDefault();
      void this.loading.then(() => {
        this.form.requestSubmit(event.submitter);
      });
    }
    if (this.files.length === 0 || event.defaultPrevented) return;
    event.preventDefault();
    if (this.form.ariaBusy) return;
    this.form.ariaBusy = "true";
    this.showRefusal("");
    const showProgress = (/** @type {number} */ share) => {
      this.say(`Sending the files: ${String(Math.floor(share * 100))}%`);
    };
    void sendWithFiles(this.form, event.submitter, this.files, showProgress).then((refusal) => {
      if (!refusal) return;
      this.form.ariaBusy = null;
      this.update();
      this.showRefusal(refusal);
      this.control.querySelector(".refusal")?.scrollIntoView({ block: "nearest" });
    });
  }

  /** @param {string} text */
  say(text) {
    this.control.querySelector("[role=status]")?.replaceChildren(text);
  }

  /** @param {string | Element} refusal */
  showRefusal(refusal) {
    if (typeof refusal === "string" && refusal !== "") {
      refusal = element("p", refusal);
      refusal.className = "callout bad";
      refusal.role = "alert";
    }
    this.control.querySelector(".refusal")?.replaceChildren(refusal);
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} text
 */
function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

/** @param {File} file */
function isImage(file) {
  return /^image\/(png|jpeg|gif|webp)$/.test(file.type);
}

/** @param {File} file */
function sizeOf({ size }) {
  return size < 1 << 20 ? `${String(Math.ceil(size / 1024))} KB` : `${(size / (1 << 20)).toFixed(1)} MB`;
}

/**
 * Draws on a canvas, because the page's content security policy lets no image come from a file.
 * @param {Element} item
 * @param {File} file
 */
async function addPreview(item, file) {
  const bitmap = await createImageBitmap(file, { resizeWidth: 96, resizeQuality: "medium" }).catch(() => null);
  if (!bitmap) return;
  const canvas = document.createElement("canvas");
  canvas.width = bitmap.width;
  canvas.height = bitmap.height;
  canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
  item.prepend(canvas);
}
