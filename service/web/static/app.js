// Joins the parts of the page, and translates as the user types.

import { getJson, latestOnly, postJson, setUpKey } from "./api.js";
import { explain } from "./attention.js";
import { byId, plural } from "./dom.js";
import { setUpFiles } from "./files.js";
import { Glossary } from "./glossary.js";
import { Languages } from "./languages.js";
import { showSource } from "./panes.js";
import { showTranslation } from "./results.js";
import { recall, remember } from "./storage.js";

const TYPING_PAUSE_MS = 250;
const ALTERNATIVES = 3;
const MOST_CHARACTERS_ALIGNED = 5000; // aligning is a second pass of the model, on every pause in typing
const MOST_CHARACTERS_WITH_ALTERNATIVES = 500;
const EXAMPLES = {
  en: "When I was a little girl, my grandmother told me stories about the river behind our house.",
  vi: "Khi tôi còn nhỏ, bà tôi thường kể cho tôi nghe những câu chuyện về dòng sông sau nhà.",
};

const source = byId("source");
const nextSignal = latestOnly();
let languages, glossary, timer;

const showError = (message) => (byId("error").textContent = message);
const setBusy = (busy) => byId("target").setAttribute("aria-busy", busy);

function options() {
  const { source, target, model } = languages;
  return { source, target, model, glossary: glossary.termsFor(target) };
}

function showEditorTools() {
  byId("count").textContent = source.value && plural(Array.from(source.value).length, "character");
  byId("clear").hidden = !source.value;
  byId("example").hidden = Boolean(source.value) || !(languages.likelySource in EXAMPLES);
}

function show(request, translation) {
  languages.setDetected(translation?.source);
  byId("target").lang = request.target;
  showTranslation(translation);
  showEditorTools();
  explain(
    request,
    translation,
    languages.models.find(({ name }) => name === translation?.models[0]),
  );
}

async function fetchTranslation(request, signal) {
  try {
    return (await postJson("translate", request, { signal, onWait: showError })).translations[0];
  } catch (error) {
    // The server may be set to a beam that is too narrow for alternatives.
    if (error.status !== 422 || !request.alternatives) throw error;
    return fetchTranslation({ ...request, alternatives: 0 }, signal);
  }
}

async function translate({ typed = false } = {}) {
  clearTimeout(timer);
  const signal = nextSignal();
  const text = source.value;
  const request = {
    ...options(),
    text,
    format: byId("format").value,
    alignment: text.length <= MOST_CHARACTERS_ALIGNED,
    alternatives: text.length <= MOST_CHARACTERS_WITH_ALTERNATIVES ? ALTERNATIVES : 0,
  };
  setBusy(true);
  let translation;
  let problem = "";
  try {
    if (text.trim()) translation = await fetchTranslation(request, signal);
  } catch (error) {
    problem = error.message;
  }
  if (signal.aborted) return;
  const typedInTarget = typed && request.source === "auto" && translation?.source === request.target;
  if (typedInTarget && languages.turnAround()) return translate();
  showError(problem);
  show(request, translation);
  setBusy(false);
}

function translateSoon(how) {
  nextSignal();
  setBusy(true);
  clearTimeout(timer);
  timer = setTimeout(translate, TYPING_PAUSE_MS, how);
}

function replaceSource(text) {
  source.value = text;
  showSource();
  showEditorTools();
  translate();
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

async function start() {
  const [served, loaded] = await Promise.all([getJson("languages"), getJson("models")]);
  languages = new Languages(served.languages, loaded.models, () => translate());
  glossary = new Glossary(translateSoon);
  setUpKey(translate);
  setUpFiles(options);

  source.addEventListener("input", () => {
    showSource();
    showEditorTools();
    translateSoon({ typed: true });
  });
  byId("format").addEventListener("change", () => translate());
  byId("swap").addEventListener("click", () => {
    const current = byId("target").getAttribute("aria-busy") === "false" && byId("target").textContent;
    languages.swap();
    replaceSource(current || source.value);
  });
  for (const [id, text] of [
    ["clear", () => ""],
    ["example", () => EXAMPLES[languages.likelySource]],
  ]) {
    byId(id).addEventListener("click", () => {
      replaceSource(text());
      source.focus();
    });
  }
  translate({ typed: true }); // the browser may have restored a text, or the user been quick
}

setUpTheme();
start().catch((error) => showError(`${error.message} Reload the page to start again.`));
