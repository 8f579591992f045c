// Reads and writes the fields of a form by name.

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

/**
 * @param {unknown} target
 * @returns {target is HTMLFormElement}
 */
export function isPosted(target) {
  return target instanceof HTMLFormElement && target.getAttribute("method") === "post";
}

/**
 * Reports whether a person can edit the element, and whether its content may be stored in the browser.
 * @param {unknown} element
 * @returns {element is Control}
 */
export function isKeepable(element) {
  const isControl =
    element instanceof HTMLInputElement ||
    element instanceof HTMLSelectElement ||
    element instanceof HTMLTextAreaElement;
  if (!isControl || !element.name || element.disabled || element.hasAttribute("data-secret")) return false;
  if (element.form?.hasAttribute("data-no-draft")) return false;
  return !["hidden", "password", "file"].includes(element.type);
}

/**
 * @param {Control} control
 * @returns {control is HTMLInputElement & {type: "checkbox" | "radio"}}
 */
function isSwitch(control) {
  return control.type === "checkbox" || control.type === "radio";
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 */
function controlsOf(form, name) {
  return [...form.elements].filter(isKeepable).filter((control) => control.name === name);
}

/**
 * Returns what the form would send for a field, without any login that is part of an address.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function readField(form, name) {
  return controlsOf(form, name)
    .filter((control) => !isSwitch(control) || control.checked)
    .map(({ type, value }) => (type === "text" ? value.replace(/(https?:\/\/)[^/]*@/i, "$1") : value));
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 * @param {string[]} values
 */
export function writeField(form, name, values) {
  const controls = controlsOf(form, name);
  for (const [index, control] of controls.entries()) {
    if (isSwitch(control)) control.checked = values.includes(control.value);
    else if (control.value !== (values[index] ?? "")) control.value = values[index] ?? "";
    for (let fold = control.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) {
      fold.open = true;
    }
  }
  const last = controls.at(-1);
  const adder = last?.closest("fieldset")?.querySelector("[data-add-row]");
  if (adder && values.length > controls.length) {
    addRow(adder);
    if (controlsOf(form, name).length > controls.length) writeField(form, name, values);
  }
}

/**
 * Reports whether a field holds what the server put into it.
 * @param {HTMLFormElement} form
 * @param {string} name
 */
export function isUnedited(form, name) {
  return controlsOf(form, name).every((control) => {
    if (control instanceof HTMLSelectElement) {
      const initial = [...control.options].findIndex((option) => option.defaultSelected);
      return control.selectedIndex === Math.max(initial, 0);
    }
    // A list of radio buttons can come from the server again, with the person's choice in it.
    if (isSwitch(control)) return control.type === "checkbox" && control.checked === control.defaultChecked;
    return control.value === control.defaultValue;
  });
}

/**
 * Adds an empty copy of the row that precedes the button, and returns it.
 * @param {Element} button
 */
export function addRow(button) {
  const row = button.previousElementSibling?.cloneNode(true);
  if (!(row instanceof HTMLElement)) return undefined;
  for (const control of [...row.querySelectorAll("input"), ...row.querySelectorAll("textarea")]) control.value = "";
  button.before(row);
  return row;
}
