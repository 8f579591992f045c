/** An error whose message the server wrote for the person to read. */
class Refusal extends Error {}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Refusal
    ? error.message
    : "That was not saved. Check that you are online and signed in, then try again.";
}

/**
 * Posts fields together with those that say which diff the page shows, and returns the HTML of the answer.
 * @param {Record<string, string>} fields
 * @param {string} [address] The default is where drafts are saved.
 */
export async function post(fields, address) {
  const context = document.getElementById("comment-context");
  if (!(context instanceof HTMLFormElement)) throw new Error("This page takes no comments.");
  const body = new URLSearchParams(fields);
  for (const { name, value } of context.querySelectorAll("input")) body.set(name, value);
  const response = await fetch(address ?? context.action, { method: "POST", body, redirect: "error" });
  const text = await response.text();
  if (response.ok) return text;
  const hasMessage = response.headers.get("Content-Type")?.startsWith("text/plain");
  throw hasMessage ? new Refusal(text) : new Error(response.statusText);
}

/**
 * Decodes a path from an attribute. It is encoded there, because HTML cannot hold every character of a path.
 * @param {string | null | undefined} encoded
 */
export function decodePath(encoded) {
  return new URLSearchParams(`path=${encoded ?? ""}`).get("path") ?? "";
}
