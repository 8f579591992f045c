import { onRestore } from "./drafts.js";

/**
 * Hides the option of a pull request while the chosen repository is plain git, which has none.
 * @param {HTMLElement} option
 */
export function hideOnPlainGit(option) {
  const repository = option.closest("form")?.elements.namedItem("repository");
  if (!(repository instanceof HTMLSelectElement || repository instanceof HTMLInputElement)) return;
  const plain = (option.dataset.plainGit ?? "").toLowerCase().split(" ").filter(Boolean);
  const update = () => {
    option.hidden = plain.includes(repository.value.trim().toLowerCase());
  };
  repository.addEventListener("change", update);
  onRestore(update);
}
