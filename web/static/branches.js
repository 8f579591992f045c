import { onRestore } from "./drafts.js";
import { fetchHTML, patch } from "./fragments.js";

/**
 * Offers the chosen repository's branches in a field, and shows its default branch while the field is empty.
 * @param {HTMLInputElement} field
 */
export function offerBranches(field) {
  const repository = field.form?.elements.namedItem("repository");
  if (!(repository instanceof HTMLSelectElement || repository instanceof HTMLInputElement)) return;
  let latest = new AbortController();

  const refresh = async () => {
    latest.abort();
    latest = new AbortController();
    field.list?.replaceChildren();
    field.placeholder = "";
    if (!repository.value) return;
    const query = new URLSearchParams({ repository: repository.value });
    // If the list does not load, a branch can still be typed.
    patch(await fetchHTML(`/tasks/new/branches?${query.toString()}`, latest.signal).catch(() => ""));
    field.placeholder = field.list?.options[0]?.value ?? "";
  };

  repository.addEventListener("change", () => void refresh());
  onRestore(() => void refresh());
  field.addEventListener("click", () => {
    field.showPicker();
  });
}
