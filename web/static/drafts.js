// Keeps what is entered in any form until the server has accepted it.

import { dropAllFiles, dropUnusedFiles } from "./draft_files.js";
import {
  dropAllDrafts,
  dropDraft,
  dropDrafts,
  listDrafts,
  randomKey,
  readDraft,
  takeDraft,
  writeDraft,
} from "./draft_store.js";
import { isKeepable, isPosted, isUnedited, readField, writeField } from "./fields.js";

/**
 * @typedef {object} Draft
 * @property {string} once The key to send with it. The server acts only once on the same key and content.
 * @property {Record<string, {values: string[], seen: string}>} fields The edited fields. seen identifies the stored
 *   value that the edit started from.
 * @property {DraftFile[]} [files]
 * @property {string} page
 * @property {string} [goesTo] The ID of the box that takes the draft if the form disappears.
 * @property {boolean} [sent]
 */

/** @typedef {{id: string, name: string}} DraftFile */

const prefix = "form ";
/** Where the key of the form that was sent last is stored. */
const lastSent = "last sent";
const sentCookie = /handoff_sent_(\w+)/g;
/** Hidden fields that can change while the form stays the same one. All others tell a form from its neighbours. */
const passing = /^(csrf|once|seen.*|was.*|anyway|commit|version|since)$/;

/** The forms that show their draft, if they have one. */
const current = new WeakSet();
let pageKey = randomKey();

export function keepDrafts() {
  // These keys are for a browser without scripts.
  for (const input of document.querySelectorAll("input[name=once]")) input.remove();
  const restoreAll = () => {
    pageKey = randomKey();
    forgetAccepted();
    for (const form of document.forms) if (restore(form)) offerToDiscard(form);
    rescueOrphans(() => true);
    tidyFiles();
  };
  saveEarlyTyping();
  restoreAll();
  // After the Back button, the browser fills in its own idea of the values just before this event.
  addEventListener("pageshow", restoreAll);
  addEventListener("draftsleft", () => {
    const untouched = [...document.forms].filter((form) => isPosted(form) && !load(keyOf(form)));
    for (const form of untouched.filter(restore)) {
      offerToDiscard(form);
      dispatchEvent(new Event("draftrestored"));
    }
    rescueOrphans(() => true);
  });
  addEventListener("draftsdropped", () => {
    for (const form of document.forms) form.reset();
  });
  new MutationObserver(() => {
    if (allDrafts().length === 0) return;
    for (const form of document.forms) if (!current.has(form)) restore(form);
    rescueOrphans((draft) => !draft.sent);
  }).observe(document.body, { childList: true, subtree: true });

  for (const type of ["input", "change"]) {
    document.addEventListener(type, ({ target }) => {
      if (isKeepable(target) && isPosted(target.form)) save(target.form, target.name);
    });
  }
  document.addEventListener("reset", ({ target }) => {
    if (!isPosted(target)) return;
    dropDraft(keyOf(target));
    announceFiles(target);
  });
  addEventListener("submit", ({ target, defaultPrevented }) => {
    if (defaultPrevented || !isPosted(target) || !target.querySelector("[name=csrf]")) return;
    target.querySelector("[name=once]")?.remove();
    const value = markSent(target);
    target.append(Object.assign(document.createElement("input"), { type: "hidden", name: "once", value }));
    if (target.id !== "sign-out") return;
    sessionStorage.clear();
    dropAllDrafts();
    dropAllFiles();
  });
}

/**
 * Calls back when forms have got values without an input event: from the browser after Back, or from a draft.
 * @param {() => void} callback
 */
export function onRestore(callback) {
  addEventListener("pageshow", callback);
  addEventListener("draftrestored", callback);
}

/**
 * Records that the form is being sent, and returns the key to send with it.
 * @param {HTMLFormElement} form
 */
export function markSent(form) {
  sessionStorage.setItem(lastSent, keyOf(form));
  const draft = load(keyOf(form));
  if (draft) store(keyOf(form), { ...draft, sent: true });
  return draft?.once ?? pageKey;
}

/**
 * Returns the draft of a field, for a choice that the page does not offer yet.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function draftOf(form, name) {
  return load(keyOf(form))?.fields[name]?.values[0];
}

/** @param {HTMLFormElement} form */
export function draftFilesOf(form) {
  return load(keyOf(form))?.files ?? [];
}

/**
 * @param {HTMLFormElement} form
 * @param {DraftFile[]} files
 */
export function saveDraftFiles(form, files) {
  store(keyOf(form), newDraft(form, load(keyOf(form))?.fields ?? {}, files));
  tidyFiles();
}

/**
 * Tells the form's control for attachments that the draft's files may differ from those that it shows.
 * @param {HTMLFormElement} form
 */
function announceFiles(form) {
  form.dispatchEvent(new Event("draftfiles", { bubbles: true }));
}

function tidyFiles() {
  if (!document.body.dataset.visitor) return; // A person whose sign-in has expired still has their drafts.
  const named = () => allDrafts().flatMap(({ draft }) => draft.files?.map(({ id }) => id) ?? []);
  dropUnusedFiles(named).catch(() => undefined); // The next page tries again.
}

/** On a slow network, a person can start typing before this script has loaded. */
function saveEarlyTyping() {
  const control = document.activeElement;
  if (!isKeepable(control) || !isPosted(control.form) || isUnedited(control.form, control.name)) return;
  forgetAccepted();
  if (!load(keyOf(control.form))) save(control.form, control.name);
}

/** @param {HTMLFormElement} form */
function keyOf(form) {
  const { pathname, search } = new URL(form.getAttribute("action") ?? location.pathname, location.href);
  const subject = [...form.querySelectorAll("input")]
    .filter(({ type, name }) => type === "hidden" && !passing.test(name))
    .map(({ value }) => value);
  return prefix + JSON.stringify([pathname + search, form.getAttribute("id"), ...subject]);
}

/** @param {string} key */
function load(key) {
  return /** @type {Draft | undefined} */ (readDraft(key));
}

/**
 * Like load, but also finds a draft that another tab has left.
 * @param {string} key
 */
function take(key) {
  return /** @type {Draft | undefined} */ (takeDraft(key));
}

/**
 * @param {string} key
 * @param {Draft} draft
 */
function store(key, draft) {
  if (Object.keys(draft.fields).length === 0 && !draft.files?.length) dropDraft(key);
  else writeDraft(key, draft);
}

function allDrafts() {
  return listDrafts()
    .filter(({ name }) => name.startsWith(prefix))
    .map(({ name, value }) => ({ key: name, draft: /** @type {Draft} */ (value) }));
}

/** The server sets a cookie for each form that it accepts. */
function forgetAccepted() {
  for (const [cookie, once] of document.cookie.matchAll(sentCookie)) {
    dropDrafts(({ value }) => /** @type {Draft} */ (value).once === once);
    document.cookie = `${cookie}=; path=/; max-age=0`;
  }
}

/** @param {HTMLFormElement} form */
function seenInputOf(form) {
  return [...form.querySelectorAll("input")].find(({ name }) => name === "seen");
}

/**
 * A refused form comes back with what was sent, so its initial values are not saved anywhere.
 * @param {HTMLFormElement} form
 */
function wasRefused(form) {
  return seenInputOf(form)?.hasAttribute("data-refused") ?? false;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} edited The name of the field that has changed.
 */
function save(form, edited) {
  current.add(form);
  const before = load(keyOf(form));
  const seen = new URLSearchParams(seenInputOf(form)?.value);
  const names = [...Object.keys(before?.fields ?? {}), edited].filter(
    (name) => wasRefused(form) || !isUnedited(form, name),
  );
  const startOf = (/** @type {string} */ name) => before?.fields[name]?.seen ?? seen.get(name) ?? "";
  const fields = Object.fromEntries(
    names.map((name) => [name, { values: readField(form, name), seen: startOf(name) }]),
  );
  if (JSON.stringify(fields) === JSON.stringify(before?.fields)) return;
  store(keyOf(form), newDraft(form, fields, before?.files ?? []));
}

/**
 * @param {HTMLFormElement} form
 * @param {Draft["fields"]} fields
 * @param {DraftFile[]} files
 * @returns {Draft}
 */
function newDraft(form, fields, files) {
  return { once: randomKey(), fields, files, page: location.pathname, goesTo: form.dataset.textGoesTo ?? "" };
}

/**
 * Puts a form's draft back, and reports whether it did.
 * @param {HTMLFormElement} form
 */
function restore(form) {
  const find = wasRefused(form) ? load : take; // Another tab's draft would replace what was sent.
  const draft = isPosted(form) ? find(keyOf(form)) : undefined;
  current.add(form);
  announceFiles(form);
  if (!draft) return false;
  if (wasRefused(form)) {
    // The server has masked any stored secret that was pasted into the form.
    for (const name of Object.keys(draft.fields)) save(form, name);
    return false;
  }
  const seenInput = seenInputOf(form);
  const seen = new URLSearchParams(seenInput?.value);
  for (const [name, field] of Object.entries(draft.fields)) {
    writeField(form, name, field.values);
    seen.set(name, field.seen);
  }
  // Only the answer to this form shows a conflict, so only there may a second try replace what a colleague has saved.
  const isAnswer = document.body.dataset.reloadAddress && sessionStorage.getItem(lastSent) === keyOf(form);
  if (seenInput && !isAnswer) seenInput.value = seen.toString();
  return true;
}

/**
 * Says that the form shows a draft, which could be taken for what is saved.
 * @param {HTMLFormElement} form
 */
function offerToDiscard(form) {
  const template = document.getElementById("draft-notice");
  if (!(template instanceof HTMLTemplateElement) || form.querySelector(".restored")) return;
  form.prepend(template.content.cloneNode(true));
  form.querySelector(".restored button")?.addEventListener("click", () => {
    form.reset();
    location.reload();
  });
}

/**
 * Moves the draft of a form that has left the page, such as a question that a colleague has answered, to another box.
 * @param {(draft: Draft) => boolean} wanted
 */
function rescueOrphans(wanted) {
  for (const { key, draft: listed } of allDrafts()) {
    const box = listed.page === location.pathname && listed.goesTo ? document.getElementById(listed.goesTo) : null;
    if (!(box instanceof HTMLTextAreaElement) || !box.form || !wanted(listed)) continue;
    const draft = [...document.forms].some((form) => keyOf(form) === key) ? undefined : take(key);
    if (!draft) continue;
    dropDraft(key);
    const texts = Object.values(draft.fields).flatMap((field) => field.values);
    box.value = [...new Set([box.value, ...texts])].filter(Boolean).join("\n\n");
    box.defaultValue = ""; // The server may have put the same text there, and it is still a draft.
    save(box.form, box.name);
    if (!draft.files?.length) continue;
    saveDraftFiles(box.form, [...draftFilesOf(box.form), ...draft.files]);
    announceFiles(box.form);
  }
}
