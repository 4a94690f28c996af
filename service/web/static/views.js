// One sentence's attention on the page: the heatmap, the two coloured lines above it, and a reading in words.

import { percent, phraseHue, strongest, weightColour } from "./colour.js";
import { byId, element, highlighter } from "./dom.js";
import { Heatmap } from "./heatmap.js";
import { Overview } from "./overview.js";
import { joinTokens, plainToken, startsWord, tokenLabel } from "./tokens.js";

let view;
const heatmap = new Heatmap(point);
const lightTokens = highlighter("lit");
export const overview = new Overview(() => view.paint());

const quoted = (text) => element("q", {}, [text]);

function point(place) {
  heatmap.point(place);
  byId("reading").replaceChildren(...view.read(place));
}

function withHue(node, phrase) {
  node.style.setProperty("--hue", phraseHue(phrase));
  return node;
}

/** Writes the tokens as runs that share a phrase. Returns each token's node. */
function writeRuns(container, tokens, phraseOf) {
  container.replaceChildren();
  return tokens.map((token, row) => {
    const opens = phraseOf[row] !== phraseOf[row - 1];
    if (opens) {
      const number = element("b", {}, [`${phraseOf[row] + 1}`]);
      container.append(withHue(element("span", { class: "run" }, [number]), phraseOf[row]));
    }
    const node = element("span", {}, [plainToken(token)]);
    node.addEventListener("pointerenter", () => point({ row }));
    node.addEventListener("pointerleave", (event) => event.pointerType === "touch" || point({}));
    container.lastChild.append(!opens && startsWord(token) ? " " : "", node);
    return node;
  });
}

class PhraseView {
  constructor(sentence) {
    this.sentence = sentence;
    const { tokens, phrases } = sentence;
    this.texts = phrases.map(({ start, end }) => joinTokens(tokens.slice(start, end)));
    const heading = (text, index) =>
      withHue(element("div", {}, [element("b", {}, [`${index + 1}`]), element("span", {}, [text])]), index);
    const columns = this.texts.map(heading);
    heatmap.build({ kind: "phrase", corner: "Token", rows: tokens.map(tokenLabel), columns, gated: true });
    overview.build(sentence.weights);
    const chunkOf = tokens.map((_, row) => phrases.findIndex(({ end }) => row < end));
    this.chunkNodes = writeRuns(byId("chunks"), tokens, chunkOf);
  }

  paint() {
    this.weights = this.sentence.weights[overview.layer][overview.iteration];
    this.gates = this.sentence.gate[overview.layer];
    heatmap.paint(this.weights, this.gates);
    this.groupNodes = writeRuns(byId("groups"), this.sentence.tokens, this.weights.map(strongest));
    point({});
  }

  read({ row, column }) {
    lightTokens(row === undefined ? [] : [this.chunkNodes[row], this.groupNodes[row]]);
    const token = (index) => quoted(tokenLabel(this.sentence.tokens[index]));
    if (row !== undefined) {
      column ??= strongest(this.weights[row]);
      return [
        token(row),
        ` gives ${percent(this.weights[row][column])} of its weight to phrase ${column + 1}, which began as `,
        quoted(this.texts[column]),
        `. Its gate takes ${percent(this.gates[row])} of its new state from the phrases.`,
      ];
    }
    if (column !== undefined) {
      const ranked = this.weights.map((weights, index) => [weights[column], index]).sort(([a], [b]) => b - a);
      const top = ranked
        .slice(0, 3)
        .flatMap(([weight, index]) => [", ", token(index), ` (${percent(weight)})`]);
      return [
        `Phrase ${column + 1} began as `,
        quoted(this.texts[column]),
        ". It draws most on ",
        ...top.slice(1),
        ".",
      ];
    }
    return [
      `Layer ${overview.layer + 1}, iteration ${overview.iteration + 1}. The phrases start as even chunks and then `,
      "compete for the tokens; each row shows how one token was shared out. Point at a cell to read it.",
    ];
  }
}

class AlignmentView {
  constructor({ tokens, target_tokens: targets, weights }) {
    [this.sources, this.targets, this.weights] = [tokens.map(tokenLabel), targets.map(tokenLabel), weights];
    const columns = this.sources.map((label) => element("div", {}, [label]));
    heatmap.build({ kind: "alignment", corner: "Translation", rows: this.targets, columns, gated: false });
  }

  paint() {
    heatmap.paint(this.weights);
    point({});
  }

  read({ row, column }) {
    if (row === undefined) {
      return [
        "Each row shows where in the source the model looked as it wrote one token. Point at a cell to read it.",
      ];
    }
    column ??= strongest(this.weights[row]);
    const share = percent(this.weights[row][column]);
    return [
      "Writing ",
      quoted(this.targets[row]),
      `, the model gave ${share} of its attention to `,
      quoted(this.sources[column]),
      ".",
    ];
  }
}

/** Colours the legend, whose two halves run from nothing to the even share and from there to all. */
function showLegend(columns) {
  const even = 1 / Math.max(columns, 2);
  const steps = [0, 0.25, 0.5, 0.75];
  const weights = [
    ...steps.map((step) => step * even),
    ...[...steps, 1].map((step) => even + step * (1 - even)),
  ];
  const colours = weights.map((weight) => weightColour(weight, columns));
  byId("even-share").textContent = `even share, ${percent(even)}`;
  byId("even-share").parentNode.style.setProperty("--scale", `linear-gradient(to right, ${colours})`);
}

export function showSentence(kind, sentence) {
  byId("attention-body").className = kind;
  view = kind === "phrase" ? new PhraseView(sentence) : new AlignmentView(sentence);
  view.paint();
  showLegend((kind === "phrase" ? sentence.phrases : sentence.tokens).length);
}
