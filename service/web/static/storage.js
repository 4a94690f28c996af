// Browsers may forbid storage or run out of it. The page then works without a memory.

export function recall(name, area = "localStorage") {
  try {
    return JSON.parse(window[area].getItem(`phraseattn.v1.${name}`));
  } catch {
    return null;
  }
}

export function remember(name, value, area = "localStorage") {
  try {
    window[area].setItem(`phraseattn.v1.${name}`, JSON.stringify(value));
  } catch {
    // see above
  }
}
