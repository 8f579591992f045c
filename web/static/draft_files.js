// Holds the contents of the files that drafts name. A draft itself is in sessionStorage, which is too small for files.

/** @typedef {{file: File, visitor: string | undefined, at: number}} Stored */

const database = "draft files";
const table = "files";
/** Where this tab lists the IDs of the files that it has stored. */
const ownList = "stored files";
/** Nothing tells a page that another tab was closed, so that tab's files go at this age. */
const maxAge = 7 * 24 * 60 * 60 * 1000;

/**
 * @param {string} id
 * @param {File} file
 */
export async function storeFile(id, file) {
  sessionStorage.setItem(ownList, [...ownIDs(), id].join(" "));
  /** @type {Stored} */
  const stored = { file, visitor: document.body.dataset.visitor, at: Date.now() };
  await transact((files) => files.put(stored, id));
}

/**
 * Returns a stored file, if it is still there.
 * @param {string} id
 */
export async function loadFile(id) {
  const stored = /** @type {Stored | undefined} */ (await transact((files) => files.get(id)).catch(() => undefined));
  return stored?.file;
}

/**
 * Deletes this tab's files that no draft names any more, and the files of other people and of closed tabs.
 * @param {string[]} named
 */
export async function dropUnusedFiles(named) {
  const unused = ownIDs().filter((id) => !named.includes(id));
  await transact((files) => {
    const walk = files.openCursor();
    walk.addEventListener("success", () => {
      const cursor = walk.result;
      if (!cursor) return;
      /** @type {unknown} */
      const value = cursor.value;
      const { visitor, at } = /** @type {Stored} */ (value);
      const isAbandoned = !named.some((id) => id === cursor.key) && Date.now() - at > maxAge;
      const isUnused = unused.some((id) => id === cursor.key);
      if (isAbandoned || isUnused || visitor !== document.body.dataset.visitor) cursor.delete();
      cursor.continue();
    });
    return walk;
  });
  const left = ownIDs().filter((id) => !unused.includes(id));
  sessionStorage.setItem(ownList, left.join(" "));
}

export function dropAllFiles() {
  indexedDB.deleteDatabase(database);
}

function ownIDs() {
  return sessionStorage.getItem(ownList)?.split(" ").filter(Boolean) ?? [];
}

/**
 * Makes a request in a transaction of its own, and returns its result once that has committed.
 * @param {(files: IDBObjectStore) => IDBRequest} ask
 * @returns {Promise<unknown>}
 */
function transact(ask) {
  return new Promise((resolve, reject) => {
    const fail = () => {
      reject(new Error("The browser's storage failed."));
    };
    const opening = indexedDB.open(database);
    opening.addEventListener("error", fail);
    opening.addEventListener("upgradeneeded", () => opening.result.createObjectStore(table));
    opening.addEventListener("success", () => {
      const transaction = opening.result.transaction(table, "readwrite");
      const request = ask(transaction.objectStore(table));
      transaction.addEventListener("abort", fail);
      transaction.addEventListener("complete", () => {
        resolve(request.result);
      });
      opening.result.close(); // This waits for the transaction. An open connection would hold up dropAllFiles.
    });
  });
}
