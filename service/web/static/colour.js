// The colours of weights come with each map, from the rule that also colours the saved pictures.

/** Returns the function from a weight to its colour. `bounds` has the weight at which each colour begins. */
export const colourScale = (colours, bounds) => (weight) =>
  colours[bounds.findLastIndex((bound) => bound <= weight)];

/** Steps of the golden angle keep neighbouring phrases apart in hue, however many there are. */
export const phraseHue = (index) => (255 + 137.5 * index) % 360;

export const strongest = (values) => values.indexOf(Math.max(...values));
