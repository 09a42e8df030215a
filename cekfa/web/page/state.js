// What the page shows is kept in the address, so reloading, Back and bookmarks work.

export const changes = new EventTarget();

export function current() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** Empty values are dropped. */
export function go(values) {
  const entries = Object.entries({ ...current(), ...values }).filter(([, value]) => value);
  location.hash = new URLSearchParams(entries);
}

/** Says that the graph was changed. The panel that holds `origin` stays as it is, under the reader's eyes. */
export function announceChange(origin = null) {
  changes.dispatchEvent(new CustomEvent("change", { detail: origin }));
}
