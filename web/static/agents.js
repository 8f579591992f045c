import { draftOf, onRestore } from "./drafts.js";
import { fetchHTML, patch } from "./fragments.js";

/**
 * Reloads the list of agents whenever another repository is chosen.
 * @param {HTMLFieldSetElement} picker
 */
export function followRepository(picker) {
  const repository = picker.form?.elements.namedItem("repository");
  const status = picker.querySelector("[role=status]");
  if (!(repository instanceof HTMLSelectElement || repository instanceof HTMLInputElement) || !status) return;
  const options = () => [...picker.querySelectorAll("input")];
  const chosen = () => options().find((option) => option.checked)?.value ?? "";
  const choose = (/** @type {string} */ id) => {
    for (const option of options()) option.checked = option.value === id;
  };
  let latest = new AbortController();

  const refresh = async () => {
    latest.abort();
    if (!repository.value) return;
    latest = new AbortController();
    const { signal } = latest;
    status.textContent = "Looking for this repository's agents…";
    try {
      const query = new URLSearchParams({ repository: repository.value, custom_agent: chosen() });
      const html = await fetchHTML(`/tasks/new/agents?${query.toString()}`, signal);
      const choice = chosen(); // The person may have chosen another agent during the request.
      patch(html);
      choose(choice);
      status.textContent = "";
    } catch {
      if (!signal.aborted) status.textContent = "The agents did not load. Reload the page to try again.";
    }
  };

  repository.addEventListener("change", () => {
    choose("");
    for (const stale of picker.querySelectorAll("[data-of-repository]")) stale.remove();
    void refresh();
  });
  onRestore(() => {
    chooseFromDraft();
    void refresh();
  });
  chooseFromDraft();

  /** The chosen agent is listed at once. Until the others have loaded, the task would go to the default agent. */
  function chooseFromDraft() {
    const id = picker.form && draftOf(picker.form, "custom_agent");
    if (!id) return;
    if (!options().some((option) => option.value === id)) picker.querySelector(".options")?.append(optionFor(id));
    choose(id);
  }
}

/** @param {string} id */
function optionFor(id) {
  const label = document.createElement("label");
  label.dataset.ofRepository = "";
  label.append(Object.assign(document.createElement("input"), { type: "radio", name: "custom_agent", value: id }), id);
  return label;
}
