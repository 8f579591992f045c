import { orderSplitLines } from "./diff_columns.js";
import { fetchHTML } from "./fragments.js";
import { handleComments } from "./review_comments.js";

/** @type {WeakMap<HTMLElement, Promise<void>>} */
const loading = new WeakMap();

/** @param {HTMLElement} page */
export function reviewFiles(page) {
  handleComments(page);
  orderSplitLines();
  const tree = document.getElementById("file-tree");
  if (!(tree instanceof HTMLDetailsElement)) return;
  tree.open = matchMedia("(width >= 1000px)").matches;
  filterOnInput(tree);

  const nearby = new IntersectionObserver(
    (entries) => {
      for (const { target, isIntersecting } of entries) {
        if (isIntersecting && target instanceof HTMLElement) void loadPart(target);
      }
    },
    { rootMargin: "0px 0px 1500px" },
  );
  for (const part of parts()) {
    nearby.observe(part);
    part.addEventListener("click", () => void loadPart(part));
  }

  page.addEventListener("click", ({ target }) => {
    const link = target instanceof Element ? target.closest('a[href^="#file-"]') : null;
    if (!(link instanceof HTMLAnchorElement)) return;
    link.closest("section")?.hidePopover();
    void goToFile(tree, link.hash);
  });
  void goToFile(tree, location.hash);
}

/** Returns the placeholders for the parts of the diff that have not been loaded yet. */
function parts() {
  return [...document.querySelectorAll("p")].filter((part) => part.dataset.part);
}

/** @param {HTMLElement} part */
function loadPart(part) {
  const started =
    loading.get(part) ??
    fetchHTML(part.dataset.part ?? "").then(
      (html) => {
        part.outerHTML = html;
      },
      () => {
        loading.delete(part);
        part.querySelector("button")?.replaceChildren("That did not load. Try again");
      },
    );
  loading.set(part, started);
  return started;
}

/**
 * Scrolls to a file, after loading the part that has it.
 * @param {HTMLElement} tree
 * @param {string} hash
 */
async function goToFile(tree, hash) {
  const link = /^#file-\w+$/.test(hash) ? tree.querySelector(`a[href="${hash}"]`) : null;
  if (!(link instanceof HTMLElement)) return;
  tree.querySelector("[aria-current]")?.removeAttribute("aria-current");
  link.ariaCurrent = "true";
  const index = Number(link.dataset.index);
  const part = parts().find(({ dataset }) => Number(dataset.from) <= index && index < Number(dataset.end));
  if (part) {
    part.scrollIntoView();
    await loadPart(part);
  }
  const file = document.getElementById(hash.slice(1));
  if (!(file instanceof HTMLDetailsElement) || link.ariaCurrent !== "true") return;
  file.open = true;
  file.scrollIntoView();
}

/** @param {HTMLElement} tree */
function filterOnInput(tree) {
  const box = tree.querySelector("input");
  box?.addEventListener("input", () => {
    const found = filter(tree.querySelector("ul"), "", box.value.trim().toLowerCase());
    tree.querySelector(".empty")?.toggleAttribute("hidden", found);
  });
}

/**
 * Hides the entries of a list whose paths lack the text, and reports whether any is left.
 * @param {Element | null} list
 * @param {string} folder
 * @param {string} text
 * @returns {boolean}
 */
function filter(list, folder, text) {
  let any = false;
  for (const item of list?.children ?? []) {
    const entry = item.firstElementChild;
    const isFolder = entry instanceof HTMLDetailsElement;
    const path = folder + ((isFolder ? entry.firstElementChild : entry)?.textContent ?? "").toLowerCase();
    const found = isFolder ? filter(entry.lastElementChild, `${path}/`, text) : path.includes(text);
    if (isFolder && found && text) entry.open = true;
    item.toggleAttribute("hidden", !found);
    any ||= found;
  }
  return any;
}
