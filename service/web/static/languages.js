// The two language menus and the model menu, which always describe a direction that the server has.

import { byId } from "./dom.js";
import { recall, remember } from "./storage.js";

export class Languages {
  #from = byId("source-language");
  #into = byId("target-language");
  #model = byId("model");
  #detected = null;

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
    return this.#from.value;
  }

  get target() {
    return this.#into.value;
  }

  get model() {
    return this.#model.value || null;
  }

  /** The source language as far as it is known: chosen, detected, or the only one that fits. */
  get likelySource() {
    if (this.source !== "auto") return this.source;
    const sources = this.sourcesOf(this.target);
    return this.#detected ?? (sources.length === 1 ? sources[0] : null);
  }

  sourcesOf(target) {
    return [...this.byCode.values()].filter((l) => l.targets.includes(target)).map((l) => l.code);
  }

  setDetected(code) {
    this.#detected = this.byCode.has(code) ? code : null;
    this.#show();
  }

  /** Someone who types in the target language wants the other direction. Says whether there is one. */
  turnAround() {
    const targets = this.byCode.get(this.target).targets;
    if (!targets.length) return false;
    this.#into.value = targets.includes("en") ? "en" : targets[0];
    this.#show();
    return true;
  }

  swap() {
    [this.#from.value, this.#into.value] = [this.target, this.likelySource];
    this.#show();
  }

  #fitTarget() {
    const targets = this.byCode.get(this.source)?.targets;
    if (targets && !targets.includes(this.target)) this.#into.value = targets[0];
    this.#show();
  }

  #fitSource() {
    if (!this.sourcesOf(this.target).includes(this.source)) this.#from.value = "auto";
    this.#show();
  }

  #show() {
    const detected = this.source === "auto" && this.byCode.get(this.#detected);
    this.#from.options[0].text = detected ? `${detected.name} (detected)` : "Detect language";
    byId("swap").disabled = !this.sourcesOf(this.likelySource).includes(this.target);
    byId("source").lang = byId("mirror").lang = this.likelySource ?? "";
    remember("direction", [this.source, this.target]);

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
