import { patch } from "./fragments.js";

const reconnectDelay = 1500;

/**
 * Keeps the page up to date while it is visible. A hidden tab drops its stream, because
 * a browser has only six connections to a host for all of its tabs.
 * @param {HTMLElement} root
 */
export function followPage(root) {
  let after = root.dataset.after ?? "";
  /** @type {EventSource | undefined} */
  let stream;
  let retry = 0;

  function disconnect() {
    clearTimeout(retry);
    stream?.close();
  }

  /** @param {string} id */
  function showUnlessOpen(id) {
    if (stream?.readyState !== EventSource.OPEN) showNotice(id);
  }

  function connect() {
    disconnect();
    if (document.hidden) return;
    const address = new URL(root.dataset.live ?? "", location.href);
    address.searchParams.set("after", after);
    stream = new EventSource(address);
    stream.onopen = () => {
      showNotice("");
    };
    stream.onmessage = (/** @type {MessageEvent<string>} */ message) => {
      root.dispatchEvent(new Event("updating"));
      withAutoScroll(() => {
        patch(String(JSON.parse(message.data)));
      });
      root.dispatchEvent(new Event("updated"));
      after = message.lastEventId || after;
    };
    // EventSource never reconnects after a proxy's error page, so we retry ourselves.
    stream.onerror = () => {
      const refused = stream?.readyState === EventSource.CLOSED;
      disconnect();
      retry = window.setTimeout(() => {
        if (refused) void noticeFor(address).then(showUnlessOpen);
        else showNotice("offline");
        connect();
      }, reconnectDelay);
    };
  }

  document.addEventListener("visibilitychange", connect);
  root.addEventListener("urlchange", connect);
  connect();
}

/**
 * Shows one of the notices that say why the page is not live, or none.
 * @param {string} id
 */
function showNotice(id) {
  for (const notice of document.querySelectorAll("[data-not-live]")) notice.toggleAttribute("hidden", notice.id !== id);
}

/**
 * Asks why a stream was refused, since an EventSource does not tell.
 * @param {URL} address
 */
async function noticeFor(address) {
  const response = await fetch(address).catch(() => null);
  void response?.body?.cancel();
  if (response?.status === 401) return "signed-out";
  return response?.status === 403 || response?.status === 404 ? "no-access" : "offline";
}

/**
 * Applies a change to the page. If the reader was at the end of the timeline, scrolls to keep them there.
 * @param {() => void} change
 */
function withAutoScroll(change) {
  const nearEdge = 160;
  // How far the message box extends below the viewport, in pixels.
  const overhang = () =>
    (document.getElementById("composer")?.getBoundingClientRect().bottom ?? Infinity) - innerHeight;
  const before = overhang();
  change();
  if (scrollY > 0 && before <= 1 && before > -nearEdge) scrollBy(0, Math.max(0, overhang() - before));
}
