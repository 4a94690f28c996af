// The layer and iteration controls: the axes of a grid that shows every heatmap in small.

import { byId, element, highlighter } from "./dom.js";

const PLAY_STEP_MS = 900;

function thumbnail(weights, colourOf) {
  const canvas = element("canvas", { width: weights[0].length, height: weights.length });
  const context = canvas.getContext("2d");
  weights.forEach((row, y) =>
    row.forEach((weight, x) => {
      context.fillStyle = colourOf(weight);
      context.fillRect(x, y, 1, 1);
    }),
  );
  return canvas;
}

export class Overview {
  layer = 0;
  iteration = 0;
  #chosen = false; // whether the user has picked a view, which then outlasts the sentence
  #thumbnails = []; // [iteration][layer]
  #light = highlighter("lit");
  #playing;

  constructor(onChange) {
    this.onChange = onChange;
    byId("layers").addEventListener("change", (event) =>
      this.#choose(Number(event.target.value), this.iteration),
    );
    byId("iterations").addEventListener("change", (event) =>
      this.#choose(this.layer, Number(event.target.value)),
    );
    byId("play").addEventListener("click", () => this.#play(0));
  }

  /** `weights` is [layer][iteration][token][phrase], and `layer` the one to show if the user chose none. */
  build(weights, layer, colourOf) {
    clearTimeout(this.#playing);
    const [layers, iterations] = [weights.length, weights[0].length];
    if (!this.#chosen || this.layer >= layers || this.iteration >= iterations) {
      [this.layer, this.iteration] = [layer, iterations - 1];
    }
    for (const [name, count] of [
      ["layer", layers],
      ["iteration", iterations],
    ]) {
      byId("overview").style.setProperty(`--${name}s`, count);
      if (byId(`${name}s`).children.length === count) continue; // rebuilding would lose the focus
      const radio = (value) =>
        element("input", { type: "radio", name, value, "aria-label": `${name} ${value + 1}` });
      const labels = Array.from({ length: count }, (_, value) =>
        element("label", {}, [radio(value), `${value + 1}`]),
      );
      byId(`${name}s`).replaceChildren(...labels);
    }
    this.#thumbnails = weights[0].map((_, iteration) =>
      weights.map((maps, layer) => {
        const canvas = thumbnail(maps[iteration], colourOf);
        canvas.addEventListener("click", () => this.#choose(layer, iteration));
        return canvas;
      }),
    );
    byId("thumbnails").replaceChildren(...this.#thumbnails.flat());
    byId("play").hidden = iterations < 2;
    this.#show();
  }

  #choose(layer, iteration) {
    clearTimeout(this.#playing);
    [this.layer, this.iteration, this.#chosen] = [layer, iteration, true];
    this.#show();
    this.onChange();
  }

  #play(iteration) {
    this.#choose(this.layer, iteration);
    if (iteration + 1 < this.#thumbnails.length)
      this.#playing = setTimeout(() => this.#play(iteration + 1), PLAY_STEP_MS);
  }

  #show() {
    byId("layers").querySelectorAll("input")[this.layer].checked = true;
    byId("iterations").querySelectorAll("input")[this.iteration].checked = true;
    this.#light([this.#thumbnails[this.iteration][this.layer]]);
  }
}
