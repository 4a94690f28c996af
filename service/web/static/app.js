// Joins the parts of the page, and translates as the user types.

import { currentKey, getJson, latestOnly, sendJson, server } from "./api.js";
import { explain, markStale, setUpAttention } from "./attention.js";
import { correct } from "./correction.js";
import { byId, plural } from "./dom.js";
import { setUpFiles } from "./files.js";
import { Glossary } from "./glossary.js";
import { setUpKey } from "./key.js";
import { Languages } from "./languages.js";
import { showSource } from "./panes.js";
import { isPending, shownCandidate, showPending, showTranslation } from "./results.js";
import { recall, remember } from "./storage.js";
import { Stored } from "./stored.js";
import { History } from "./undo.js";

const TYPING_PAUSE_MS = 250;
const ALTERNATIVES = 3;
const MOST_CHARACTERS_REVIEWED = 5000; // aligning and reviewing are more passes of the model, on every pause
const MOST_CHARACTERS_WITH_ALTERNATIVES = 500;
const EXAMPLES = {
  en: "When I was a little girl, my grandmother told me stories about the river behind our house.",
  vi: "Khi tôi còn nhỏ, bà tôi thường kể cho tôi nghe những câu chuyện về dòng sông sau nhà.",
};

const source = byId("source");
const nextSignal = latestOnly();
let languages, limits, glossary, glossaries, memories, history, timer;
let retry = null; // what repeats the work that failed
let translated = null; // the languages of the translation on show
let isNewText = true; // whether the text was replaced since the last translation, not edited
let isTyped = true; // whether the user gave the text, and so may want the other direction
let swapsNext = false; // whether Swap is waiting for the translation

const characters = () => Array.from(source.value).length;

function showError(message, again = null) {
  retry = again;
  byId("error").textContent = message;
  byId("retry").hidden = !again;
}

function options() {
  const { source, target, model } = languages;
  const stored = { glossary_id: glossaries.id, memory_id: memories.id };
  const warnings = [...glossaries.warnings, ...memories.warnings];
  return { source, target, model, glossary: glossary.terms, ...stored, warnings };
}

const refreshStored = () => Promise.all([glossaries.refresh(), memories.refresh()]);

function showEditor() {
  byId("count").textContent = source.value && plural(characters(), "character");
  byId("clear").hidden = !source.value;
  byId("example").hidden = Boolean(source.value) || !(languages.likelySource in EXAMPLES);
  glossary.update();
}

async function fetchTranslation(signal, alternatives) {
  if (characters() > limits.max_characters) {
    const most = plural(limits.max_characters, "character");
    throw new Error(
      `This text is too long. The server takes up to ${most} at once, so divide it into parts.`,
    );
  }
  const { warnings, ...given } = options();
  const text = source.value;
  const isShort = text.length <= MOST_CHARACTERS_REVIEWED;
  const request = {
    ...given,
    text,
    format: byId("format").value,
    alternatives,
    alignment: isShort,
    review: isShort,
  };
  const onWait = (message) => signal.aborted || showError(message);
  try {
    const [translation] = (await sendJson("translate", request, { signal, onWait })).translations;
    return { ...translation, warnings: [...warnings, ...translation.warnings] };
  } catch (error) {
    // The server may be set to a beam that is too narrow for alternatives.
    if (error.status === 422 && alternatives) return fetchTranslation(signal, 0);
    if (!["not_found", "store_unavailable"].includes(error.code)) throw error;
    await refreshStored();
    if (glossaries.id === given.glossary_id && memories.id === given.memory_id) throw error;
    return fetchTranslation(signal, alternatives); // without what has gone, and with a warning of that
  }
}

/** Drops the work under way. The result on show is no longer offered. */
function beginWork() {
  clearTimeout(timer);
  showPending(true);
  markStale();
  showEditor();
  return nextSignal();
}

async function translate() {
  const signal = beginWork();
  const [text, format] = [source.value, byId("format").value];
  let translation, failure;
  try {
    if (glossaries.isUnreachable || memories.isUnreachable) await refreshStored();
    const alternatives = text.length <= MOST_CHARACTERS_WITH_ALTERNATIVES ? ALTERNATIVES : 0;
    if (text.trim()) translation = await fetchTranslation(signal, alternatives);
  } catch (error) {
    failure = error;
  }
  if (signal.aborted) return;
  const { target } = languages;
  const isInTarget = isTyped && languages.source === "auto" && translation?.source === target;
  if (translation) isTyped = false;
  if (isInTarget && languages.turnAround()) return translate();

  showError(failure?.message ?? "", failure?.isPassing ? translate : null);
  languages.setDetected(translation?.source);
  translated = { source: translation?.source, target };
  byId("target").lang = target;
  const canCorrect =
    format === "text" && text.length <= MOST_CHARACTERS_REVIEWED && translation?.source !== target;
  showTranslation(translation, { canCorrect, isNewText });
  showEditor();
  const model = languages.models.find(({ name }) => name === translation?.models[0]);
  explain({ text, target, format, isNewText }, translation, model);
  isNewText = !translation;
  if (swapsNext && translation) swap();
  swapsNext = false;
}

function translateSoon() {
  beginWork();
  timer = setTimeout(translate, source.value ? TYPING_PAUSE_MS : 0);
}

function onTextChanged() {
  swapsNext = false;
  byId("saved").textContent = "";
  showSource();
}

function replaceText(text) {
  source.value = text;
  source.closest(".scroller").scrollTo(0, 0);
  [isNewText, isTyped] = [true, false];
  onTextChanged();
  translate();
}

function swap() {
  swapsNext = isPending() && Boolean(source.value.trim());
  if (swapsNext || !languages.canSwap) return;
  const translation = isPending() ? "" : shownCandidate().text;
  history.record(() => {
    languages.swap(Boolean(translation));
    replaceText(translation || source.value);
  });
}

function setUpTheme() {
  const root = document.documentElement;
  root.dataset.theme = recall("theme") ?? "system";
  byId("theme").addEventListener("click", () => {
    const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
    root.dataset.theme = root.dataset.theme === opposite ? "system" : opposite;
    remember("theme", root.dataset.theme);
  });
}

function setUpEditor() {
  history = new History(
    () => ({ text: source.value, direction: languages.state }),
    ({ text, direction }) => {
      languages.state = direction;
      replaceText(text);
    },
  );
  source.addEventListener("beforeinput", () => {
    isNewText ||= source.selectionEnd - source.selectionStart === source.value.length;
  });
  source.addEventListener("input", () => {
    isTyped = true;
    languages.detectAgain();
    onTextChanged();
    translateSoon();
  });
  byId("format").addEventListener("change", translate);
  byId("swap").addEventListener("click", swap);
  byId("correct").addEventListener("click", () =>
    correct(source.value, shownCandidate(), translated, memories),
  );
  for (const [id, text] of [
    ["clear", () => ""],
    ["example", () => EXAMPLES[languages.likelySource]],
  ]) {
    byId(id).addEventListener("click", () => {
      history.record(() => {
        languages.detectAgain();
        replaceText(text());
      });
      source.focus();
    });
  }
}

async function start() {
  let served, loaded, capabilities;
  try {
    showError("");
    [served, loaded, capabilities] = await Promise.all(
      ["languages", "models", "capabilities"].map((path) => getJson(path)),
    );
  } catch (error) {
    return showError(error.message, start);
  }
  limits = capabilities.limits;
  languages = new Languages(served.languages, loaded.models, () => {
    isTyped = false;
    translate();
  });
  glossaries = new Stored("glossary", "glossaries", languages, translate);
  memories = new Stored("memory", "memories", languages, translate);
  glossary = new Glossary(languages, limits, glossaries, translateSoon);
  setUpAttention(limits);
  setUpFiles(capabilities, options, glossary);
  await Promise.all([
    setUpKey(capabilities.needs_key),
    (currentKey() || !capabilities.needs_key) && refreshStored(),
  ]);
  setUpEditor();
  showSource();
  translate(); // the browser may have restored a text, or the user been quick
}

setUpTheme();
byId("retry").addEventListener("click", () => {
  source.focus();
  retry?.();
});
server.addEventListener("usable", async () => {
  if (!languages) return retry?.();
  await refreshStored(); // another key has other glossaries
  translate();
});
start();
