// Blue for little and red for much, as in the paper's Figure 3. The colours are translucent, so they
// suit both themes, and vanish at the share that each column would get if all were equal.

export function weightColour(weight, columns) {
  const even = 1 / Math.max(columns, 2);
  if (weight < even) return `rgb(63 105 220 / ${(0.5 * (1 - weight / even) ** 1.3).toFixed(3)})`;
  return `rgb(222 52 40 / ${(((weight - even) / (1 - even)) ** 0.6).toFixed(3)})`;
}

/** Steps of the golden angle keep neighbouring phrases apart in hue, however many there are. */
export const phraseHue = (index) => (255 + 137.5 * index) % 360;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const strongest = (values) => values.indexOf(Math.max(...values));
