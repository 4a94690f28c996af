// Fetches the attention behind the translation on show, and steps through its sentences.

import { getJson, latestOnly, request } from "./api.js";
import { byId, clamp, element } from "./dom.js";
import { overview, showSentence } from "./views.js";

const PASSAGE_CHARACTERS = 1000; // /attention takes short texts, so a long one is fetched as it is looked at

const nextSignal = latestOnly();
const kinds = byId("kind").querySelectorAll("input");
let wantedKind = "phrase";
let query = null; // source, target and model
let passages = []; // {text, start}
let shown = { passage: 0, sentence: 0, sentences: [], kind: wantedKind };

function cutPassages(text) {
  const ends = [/^[^]*\n/, /^[^]*[.!?…。]\s/, /^[^]*\s/, /^[^]*[^\ud800-\udbff]/]; // best first
  const found = [];
  for (let start = 0; start < text.length;) {
    const most = text.slice(start, start + PASSAGE_CHARACTERS);
    const fits = start + most.length === text.length;
    const passage = fits ? most : (ends.find((end) => end.test(most))?.exec(most)[0] ?? most);
    if (passage.trim()) found.push({ text: passage, start });
    start += passage.length;
  }
  return found;
}

function showNote(note) {
  byId("attention-note").textContent = note;
  byId("attention-body").hidden = Boolean(note);
}

function show(index) {
  const count = shown.sentences.length;
  shown.sentence = clamp(index, count);
  const part = passages.length > 1 ? `, part ${shown.passage + 1} of ${passages.length}` : "";
  byId("sentence-number").textContent = `Sentence ${Math.min(shown.sentence + 1, count)} of ${count}${part}`;
  byId("sentences").hidden = count < 2 && !part;
  if (!count) return;
  showNote("");
  showSentence(shown.kind, shown.sentences[shown.sentence]);
}

/** Fetches a passage and shows the sentence whose index `pick` finds among its sentences. */
async function load(passage, pick) {
  const signal = nextSignal();
  const kind = kinds[0].disabled ? "alignment" : wantedKind;
  for (const radio of kinds) radio.checked = radio.value === kind;
  let sentences = [];
  let note = "There are no words here for the model to read.";
  try {
    const search = new URLSearchParams({ ...query, kind, text: passages[passage].text });
    ({ sentences } = await getJson(`attention?${search}`, { signal }));
  } catch (error) {
    note = error.message;
  }
  if (signal.aborted) return;
  shown = { passage, sentences, kind };
  if (!sentences.length) showNote(note);
  show(pick(sentences));
}

function reload() {
  const { passage, sentence } = shown;
  load(clamp(passage, passages.length), () => sentence);
}

function step(direction) {
  const next = shown.sentence + direction;
  if (next >= 0 && next < shown.sentences.length) return show(next);
  const edge = direction > 0 ? 0 : Infinity;
  if (passages.length === 1) return show(edge);
  load((shown.passage + direction + passages.length) % passages.length, () => edge);
}

function followCaret() {
  if (!query) return;
  const caret = byId("source").selectionStart;
  const passage = Math.max(
    0,
    passages.findLastIndex(({ start }) => start <= caret),
  );
  const pick = (sentences) => {
    const { text, start } = passages[passage];
    let end = 0;
    const starts = sentences.map((sentence) => {
      const found = Math.max(end, text.indexOf(sentence.text, end)); // a normalised sentence is not found
      end = found + sentence.text.length;
      return start + found;
    });
    return starts.findLastIndex((position) => position <= caret);
  };
  if (passage === shown.passage) show(pick(shown.sentences));
  else load(passage, pick);
}

async function save(format) {
  const search = new URLSearchParams({
    ...query,
    kind: shown.kind,
    format,
    text: shown.sentences[shown.sentence].text,
  });
  if (shown.kind === "phrase" && format !== "json") search.set("layer", overview.layer + 1);
  try {
    // Fetched here, since a plain link could not carry the key.
    const href = URL.createObjectURL(await (await request(`attention?${search}`)).blob());
    element("a", { href, download: `${shown.kind}-attention.${format}` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    byId("attention-note").textContent = error.message;
  }
}

/** `model` is the entry in /models of the first model that translated the text, if any did. */
export function explain({ text, target, format }, translation, model) {
  if (!model || format !== "text") {
    nextSignal();
    query = null;
    byId("sentences").hidden = true;
    const waiting =
      "Translate a sentence to see how the model grouped it into phrases, and where it looked for each word.";
    return showNote(format === "text" ? waiting : "Heatmaps are drawn for plain text.");
  }
  query = {
    source: translation.source,
    target: translation.models.length > 1 ? "en" : target,
    model: model.name,
  };
  kinds[0].disabled = !model.attention_kinds.includes("phrase");
  passages = cutPassages(text);
  reload();
}

byId("previous-sentence").addEventListener("click", () => step(-1));
byId("next-sentence").addEventListener("click", () => step(1));
byId("source").addEventListener("click", followCaret);
byId("kind").addEventListener("change", (event) => {
  wantedKind = event.target.value;
  if (query) reload();
});
for (const button of document.querySelectorAll(".saves button")) {
  button.addEventListener("click", () => save(button.dataset.format));
}
