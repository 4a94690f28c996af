// What the browser keeps. Where it forbids storage or runs out of it, values last until the page closes.

const PREFIX = "phraseattn.v1.";
const unsaved = new Map();

export function recall(name, area = "localStorage") {
  try {
    return JSON.parse(unsaved.get(name) ?? window[area].getItem(PREFIX + name));
  } catch {
    return null;
  }
}

/** Says whether the value will outlast the page. */
export function remember(name, value, area = "localStorage") {
  const text = JSON.stringify(value);
  try {
    window[area].setItem(PREFIX + name, text);
    unsaved.delete(name);
  } catch {
    unsaved.set(name, text);
  }
  return !unsaved.has(name);
}

/** Calls `listener` when another tab changes a value whose name begins with `start`. */
export function watch(start, listener) {
  addEventListener("storage", ({ key }) => (key === null || key.startsWith(PREFIX + start)) && listener());
}
