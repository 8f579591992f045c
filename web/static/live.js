import { patch } from "./fragments.js";

const reconnectDelay = 1500;

/**
 * Keeps the page up to date while it is visible. A hidden tab drops its stream, because
 * a browser has only six connections to a host for all of its tabs.
 * @param {HTMLElement} root
 */
export function followPage(root) {
  const offline = document.getElementById("offline");
  let after = root.dataset.after ?? "";
  /** @type {EventSource | undefined} */
  let stream;
  let retry = 0;

  function disconnect() {
    clearTimeout(retry);
    stream?.close();
  }

  function connect() {
    disconnect();
    if (document.hidden) return;
    const address = new URL(root.dataset.live ?? "", location.href);
    address.searchParams.set("after", after);
    stream = new EventSource(address);
    stream.onopen = () => offline?.toggleAttribute("hidden", true);
    stream.onmessage = (/** @type {MessageEvent<string>} */ message) => {
      root.dispatchEvent(new Event("updating"));
      keepingUp(() => {
        patch(String(JSON.parse(message.data)));
      });
      root.dispatchEvent(new Event("updated"));
      after = message.lastEventId || after;
    };
    // EventSource gives up for good on a proxy's error page, so the retrying is ours.
    stream.onerror = () => {
      disconnect();
      retry = window.setTimeout(() => {
        offline?.toggleAttribute("hidden", false);
        connect();
      }, reconnectDelay);
    };
  }

  document.addEventListener("visibilitychange", connect);
  root.addEventListener("readdress", connect);
  connect();
}

/**
 * Scrolls with the timeline for a reader who has scrolled to its end.
 * @param {() => void} change
 */
function keepingUp(change) {
  const nearEdge = 160;
  const overhang = () => (document.getElementById("composer")?.getBoundingClientRect().bottom ?? Infinity) - innerHeight;
  const before = overhang();
  change();
  if (scrollY > 0 && before <= 1 && before > -nearEdge) scrollBy(0, Math.max(0, overhang() - before));
}
