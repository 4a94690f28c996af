export const byId = (id) => document.getElementById(id);

/** Children are nodes or strings. Strings become text nodes, so no text is ever read as markup. */
export function element(tag, attributes = {}, children = []) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}

/** Returns a function that gives `name` to the nodes it is passed and takes it from those of its last call. */
export function highlighter(name) {
  let lit = [];
  return (nodes = []) => {
    for (const node of lit) node.classList.remove(name);
    lit = nodes;
    for (const node of lit) node.classList.add(name);
  };
}

export const clamp = (index, length) => Math.max(0, Math.min(length - 1, index));

export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function megabytes(bytes) {
  const [size, unit] = bytes < 2 ** 20 ? [bytes / 2 ** 10, "KB"] : [bytes / 2 ** 20, "MB"];
  return `${Math.floor(10 * size) / 10} ${unit}`;
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
