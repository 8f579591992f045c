// Keeps drafts in the browser, by name, for the person who is signed in.
//
// Each page holds the drafts that it shows, and writes them only under its own ID. So two tabs never overwrite each
// other. A page that is left or closed gives up its drafts, and the next page with the same form takes them.

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {unknown} value
 * @property {number} editedAt
 */

const prefix = "draft ";
const ownerKey = "owner of drafts";

const visitor = document.body.dataset.visitor ?? "";
/** What is typed before signing in belongs to nobody, so it stays in its tab. */
const storage = visitor ? localStorage : sessionStorage;
let pageID = randomKey();
/** @type {Set<string>} */
const closedPages = new Set();
/** @type {Map<string, Entry>} */
const held = new Map();

if (!isOwner()) {
  dropAllDrafts();
  storage.setItem(ownerKey, visitor);
}
void announcePage();
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) void announcePage();
});
addEventListener("pagehide", () => {
  held.clear();
  pageID = randomKey(); // The Back button can bring the page back, after others have seen it closed.
});
addEventListener("storage", ({ key, newValue }) => {
  if (key === ownerKey) held.clear(); // The person has signed out in another tab.
  if (key === ownerKey && visitor && newValue !== visitor) dispatchEvent(new Event("draftsdropped"));
  // Another tab has taken a draft that this page still shows, as a duplicate of this tab does.
  for (const entry of held.values()) if (key === ownKeyOf(entry.name) && newValue === null) keep(entry);
});

/**
 * Takes a lock that tells other pages that this one is open, and fires "draftsleft" if closed pages have left drafts.
 * The browser frees a lock even after a crash. Over plain HTTP it has no locks, so new tabs copy open tabs' drafts.
 */
async function announcePage() {
  const locks = isSecureContext ? navigator.locks : undefined;
  const hidden = new Promise((resolve) => {
    addEventListener("pagehide", resolve, { once: true });
  });
  void locks?.request(prefix + pageID, () => hidden);
  const others = storedEntries().map(({ key }) => pageOf(key));
  const open = (await locks?.query())?.held?.map(({ name }) => name) ?? [];
  for (const page of others) if (page !== pageID && !open.includes(prefix + page)) closedPages.add(page);
  if (closedPages.size > 0) setTimeout(() => dispatchEvent(new Event("draftsleft"))); // After the other scripts.
}

export function randomKey() {
  return [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Returns this tab's draft, if it has one.
 * @param {string} name
 */
export function readDraft(name) {
  if (!held.has(name)) hold(sessionStorage.getItem(tabKeyOf(name)));
  return held.get(name)?.value;
}

/**
 * Returns this tab's draft, or else takes the newest that a closed page has left.
 * @param {string} name
 */
export function takeDraft(name) {
  if (readDraft(name) === undefined) {
    const free = storedEntries().filter(({ key, entry }) => entry.name === name && closedPages.has(pageOf(key)));
    hold(free.sort((a, b) => b.entry.editedAt - a.entry.editedAt)[0]?.key);
  }
  return held.get(name)?.value;
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function writeDraft(name, value) {
  keep({ name, value, editedAt: Date.now() });
}

/**
 * Deletes this tab's draft.
 * @param {string} name
 */
export function dropDraft(name) {
  readDraft(name);
  held.delete(name);
  storage.removeItem(ownKeyOf(name));
  sessionStorage.removeItem(tabKeyOf(name));
}

/** Returns the drafts of all tabs, open or closed. */
export function listDrafts() {
  return storedEntries().map(({ entry }) => entry);
}

/**
 * Deletes drafts, whichever tab they are from.
 * @param {(entry: Entry) => boolean} isDone
 */
export function dropDrafts(isDone) {
  for (const entry of held.values()) if (isDone(entry)) held.delete(entry.name);
  for (const { key, entry } of storedEntries()) if (isDone(entry)) storage.removeItem(key);
}

/** Deletes every draft. No page that is already open stores another. */
export function dropAllDrafts() {
  storage.removeItem(ownerKey);
  dropDrafts(() => true);
}

/**
 * Moves a stored draft to this page.
 * @param {string | null | undefined} key
 */
function hold(key) {
  const entry = key ? entryAt(key) : null;
  if (!key || !entry || !isOwner()) return;
  keep(entry);
  if (key !== ownKeyOf(entry.name)) storage.removeItem(key);
}

/** @param {Entry} entry */
function keep(entry) {
  held.set(entry.name, entry);
  sessionStorage.setItem(tabKeyOf(entry.name), ownKeyOf(entry.name));
  if (isOwner()) storage.setItem(ownKeyOf(entry.name), JSON.stringify(entry));
}

/** A page can stay open after its visitor has signed out, or someone else has signed in. */
function isOwner() {
  return storage.getItem(ownerKey) === visitor;
}

/** @param {string} name */
function ownKeyOf(name) {
  return `${prefix}${pageID} ${name}`;
}

/** @param {string} key */
function pageOf(key) {
  return key.split(" ", 2)[1] ?? "";
}

/**
 * Where a tab notes the key of its draft, so that it gets the same one back after a reload or a crash.
 * @param {string} name
 */
function tabKeyOf(name) {
  return `key of ${name}`;
}

/** @param {string} key */
function entryAt(key) {
  /** @type {unknown} */
  const entry = JSON.parse(storage.getItem(key) ?? "null");
  return /** @type {Entry | null} */ (entry);
}

function storedEntries() {
  return Object.keys(storage).flatMap((key) => {
    const entry = key.startsWith(prefix) ? entryAt(key) : null;
    return entry ? [{ key, entry }] : [];
  });
}
