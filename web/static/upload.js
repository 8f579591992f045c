import { markSent } from "./drafts.js";

const notSent = "That was not sent. Check that you are online and that the files are still there, then try again.";

/**
 * Posts a form with files, and goes to the page that the server leads to. If the server refuses, it returns why.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @param {File[]} files
 * @param {(share: number) => void} showProgress
 * @returns {Promise<string | Element | null>}
 */
export async function sendWithFiles(form, submitter, files, showProgress) {
  const body = new FormData(form, submitter);
  body.set("once", markSent(form));
  for (const file of files) body.append("attachments", file);
  const address = new URL(submitter?.getAttribute("formaction") ?? form.action, location.href).href;

  // Unlike fetch, this reports the progress of an upload.
  const request = new XMLHttpRequest();
  request.upload.addEventListener("progress", ({ loaded, total }) => {
    showProgress(loaded / total);
  });
  await new Promise((resolve) => {
    request.addEventListener("loadend", resolve);
    request.open("POST", address);
    request.send(body);
  });
  if (request.status === 0) return notSent;
  if (request.responseURL === address) return refusalIn(request);
  form.reset();
  location.assign(request.responseURL);
  return null;
}

/**
 * Finds the reason in the page that came back. A warning of duplicates is kept whole, with its links and its button.
 * @param {XMLHttpRequest} request
 */
function refusalIn(request) {
  const page = new DOMParser().parseFromString(request.responseText, "text/html");
  const reason = page.querySelector("main [role=alert]:not(:empty), main [data-reason]");
  if (reason?.matches(".duplicates")) return reason;
  return reason?.textContent ?? `That was not sent: the server answered ${String(request.status)}. Try again.`;
}
