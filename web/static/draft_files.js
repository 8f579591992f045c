// Holds the contents of the files that drafts name. A draft itself is in localStorage, which is too small for files.

const database = "draft files";
const table = "files";

/**
 * @param {string} id
 * @param {File} file
 */
export async function storeFile(id, file) {
  await transact((files) => files.put(file, id));
}

/**
 * Returns a stored file, if it is still there.
 * @param {string} id
 */
export async function loadFile(id) {
  return /** @type {File | undefined} */ (await transact((files) => files.get(id)).catch(() => undefined));
}

/**
 * Deletes the files that no draft names any more.
 * @param {() => string[]} listNamed It is called at the last moment, since another tab may attach a file meanwhile.
 */
export async function dropUnusedFiles(listNamed) {
  await transact((files) => {
    const listing = files.getAllKeys();
    listing.addEventListener("success", () => {
      const named = listNamed();
      for (const key of listing.result) if (!named.some((id) => id === key)) files.delete(key);
    });
    return listing;
  });
}

export function dropAllFiles() {
  indexedDB.deleteDatabase(database);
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
