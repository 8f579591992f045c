/**
 * Offers the browser's time zones in a field. A field that is marked as local starts with the browser's own zone.
 * @param {HTMLElement} field
 */
export function offerTimeZones(field) {
  const input = field.querySelector("input");
  if (!input) return;
  const local = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  const zones = new Set([local, "UTC", ...Intl.supportedValuesOf("timeZone")]);
  input.list?.replaceChildren(...[...zones].map((zone) => new Option(zone.replaceAll("_", " "), zone)));
  if (field.dataset.timeZones === "local") input.defaultValue = local;
}
