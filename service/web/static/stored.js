// A menu of the glossaries, or of the memories, that the server stores for this key.

import { getJson, sendJson } from "./api.js";
import { byId } from "./dom.js";
import { recall, remember } from "./storage.js";

export class Stored {
  #all = [];
  #problem = ""; // why the list could not be fetched

  constructor(kind, path, languages, onChange) {
    Object.assign(this, { kind, path, languages, onChange });
    this.menu = byId(`stored-${kind}`);
    this.wanted = recall(`stored.${kind}`);
    this.menu.addEventListener("change", () => this.#choose(this.menu.value));
  }

  get chosen() {
    return this.#all.find(({ id }) => id === this.wanted);
  }

  /** How many of its entries fit the languages. */
  get count() {
    const { source, target } = this.languages;
    const fits = (pair) => pair.target === target && ["auto", pair.source].includes(source);
    return (this.chosen?.pairs ?? []).filter(fits).reduce((sum, pair) => sum + pair.entry_count, 0);
  }

  /** What to send. The server refuses a glossary that has nothing for the languages. */
  get id() {
    return this.count ? this.wanted : null;
  }

  /** Warnings for a choice that has no effect. */
  get warnings() {
    if (!this.wanted || this.id || (this.chosen && this.kind === "memory")) return [];
    const why = this.chosen
      ? `“${this.chosen.name}” has no terms for this direction.`
      : this.#problem || "It was deleted, or belongs to another key.";
    return [{ message: `The stored ${this.kind} was not used. ${why}` }];
  }

  get isUnreachable() {
    return Boolean(this.wanted && this.#problem);
  }

  async refresh() {
    try {
      [this.#all, this.#problem] = [(await getJson(this.path))[this.path], ""];
    } catch (error) {
      [this.#all, this.#problem] = [[], error.message];
    }
    this.#show();
  }

  /** Adds the entries to the one that has this name, or to a new one, and chooses it. */
  async save(name, source, target, entries) {
    await this.refresh();
    const named = [this.chosen, ...this.#all].find((one) => one?.name === name);
    const saved = named
      ? await sendJson(`${this.path}/${named.id}`, { source, target, entries }, { method: "PATCH" })
      : await sendJson(this.path, { name, source, target, entries });
    this.#all = [...this.#all.filter(({ id }) => id !== saved.id), saved];
    this.#choose(saved.id);
  }

  #choose(id) {
    this.wanted = id || null;
    remember(`stored.${this.kind}`, this.wanted);
    this.#show();
    this.onChange();
  }

  #show() {
    const sorted = this.#all.toSorted((a, b) => a.name.localeCompare(b.name));
    const missing = this.wanted && !this.chosen ? [{ id: this.wanted, name: "Unavailable" }] : [];
    const options = [{ id: "", name: "None" }, ...missing, ...sorted].map(
      ({ id, name }) => new Option(name, id),
    );
    this.menu.replaceChildren(...options);
    this.menu.value = this.wanted ?? "";
    this.menu.parentNode.hidden = options.length < 2;
    byId(`${this.kind}-names`).replaceChildren(...sorted.map(({ name }) => new Option("", name)));
  }
}
