// The two language menus and the model menu, which always describe a direction that the server has.

import { byId } from "./dom.js";
import { recall, remember } from "./storage.js";

export class Languages {
  #from = byId("source-language");
  #into = byId("target-language");
  #model = byId("model");
  #detected = null;
  #isKnown = false; // whether the text is a translation that Swap put there, and so needs no detection

  constructor(languages, models, onChange) {
    this.byCode = new Map(languages.map((language) => [language.code, language]));
    this.models = models;
    const sorted = languages.toSorted((a, b) => a.name.localeCompare(b.name));
    const option = ({ code, name }) => new Option(name, code);
    this.#from.append(new Option("", "auto"), ...sorted.filter((l) => l.targets.length).map(option));
    this.#into.append(...sorted.filter((l) => this.sourcesOf(l.code).length).map(option));

    const [source, target] = recall("direction") ?? ["auto", models[0].directions[0].split("-")[1]];
    if (this.byCode.get(source)?.targets.length) this.#from.value = source;
    if (this.sourcesOf(target).length) this.#into.value = target;
    this.#fitTarget();

    this.#from.addEventListener("change", () => this.#fitTarget());
    this.#into.addEventListener("change", () => this.#fitSource());
    for (const menu of [this.#from, this.#into, this.#model]) menu.addEventListener("change", onChange);
  }

  get source() {
    return this.#isKnown ? this.#detected : this.#from.value;
  }

  get target() {
    return this.#into.value;
  }

  get model() {
    return this.#model.value || null;
  }

  get canSwap() {
    return this.sourcesOf(this.likelySource).includes(this.target);
  }

  /** All that undoing a swap must bring back. */
  get state() {
    return [this.#from.value, this.#into.value, this.#detected, this.#isKnown];
  }

  set state(state) {
    [this.#from.value, this.#into.value, this.#detected, this.#isKnown] = state;
    this.#show();
  }

  /** The source language as far as it is known: chosen, detected, or the only one that fits. */
  get likelySource() {
    if (this.source !== "auto") return this.source;
    const sources = this.sourcesOf(this.target);
    if (sources.includes(this.#detected)) return this.#detected;
    return sources.length === 1 ? sources[0] : null;
  }

  sourcesOf(target) {
    return [...this.byCode.values()].filter((l) => l.targets.includes(target)).map((l) => l.code);
  }

  /** The language that terms into `target` are taken to be in, where nothing else tells. */
  usualSource(target) {
    const sources = this.sourcesOf(target);
    return sources.length === 1 ? sources[0] : (sources.find((code) => code === "en") ?? null);
  }

  setDetected(code) {
    if (!this.#isKnown) this.#detected = this.byCode.has(code) ? code : null;
    this.#show();
  }

  detectAgain() {
    this.#isKnown = false;
  }

  /** Someone who types in the target language wants the other direction. Says whether there is one. */
  turnAround() {
    const targets = this.byCode.get(this.target).targets;
    if (!targets.length) return false;
    this.#into.value = targets.includes("en") ? "en" : targets[0];
    this.#show();
    return true;
  }

  /** Detection stays on if it was. `withText` says that the translation becomes the text. */
  swap(withText) {
    const detects = this.#from.value === "auto";
    const source = withText ? this.target : null;
    this.state = [detects ? "auto" : this.target, this.likelySource, source, detects && withText];
  }

  #fitTarget() {
    this.detectAgain();
    const targets = this.byCode.get(this.source)?.targets;
    if (targets && !targets.includes(this.target)) this.#into.value = targets[0];
    this.#show();
  }

  #fitSource() {
    this.detectAgain();
    if (!this.sourcesOf(this.target).includes(this.source)) this.#from.value = "auto";
    this.#show();
  }

  #show() {
    const detected = this.#from.value === "auto" && this.byCode.get(this.#detected);
    this.#from.options[0].text = detected ? `${detected.name} (detected)` : "Detect language";
    byId("swap").disabled = !this.canSwap;
    byId("source").lang = byId("mirror").lang = this.likelySource ?? "";
    remember("direction", [this.#from.value, this.target]);

    const direction = `${this.likelySource}-${this.target}`;
    const names = this.models
      .filter((model) => model.directions.includes(direction))
      .map((model) => model.name);
    const chosen = this.model;
    const options = names.map((name) => new Option(name, name, false, name === chosen));
    this.#model.replaceChildren(new Option("Default", ""), ...options);
    byId("model-choice").hidden = names.length < 2;
  }
}
