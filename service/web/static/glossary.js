// The glossary editor: a list of term pairs for each target language, with one blank row at its end.

import { byId, element } from "./dom.js";
import { recall, remember } from "./storage.js";

export class Glossary {
  #list = byId("glossary").querySelector("ul");
  #toggle = byId("glossary-toggle");
  #target = null;
  #lists = new Map();

  constructor(onChange) {
    this.onChange = onChange;
    this.#toggle.addEventListener("click", () => {
      const open = byId("glossary").hidden;
      byId("glossary").hidden = !open;
      this.#toggle.setAttribute("aria-expanded", open);
      if (open) this.#list.lastChild.firstChild.focus();
    });
    this.#list.addEventListener("input", () => this.#changed());
    this.#list.addEventListener("paste", (event) => this.#paste(event));
  }

  /** The complete pairs for `target`, whose list the editor then shows. */
  termsFor(target) {
    if (target !== this.#target) {
      this.#target = target;
      const pairs = this.#lists.get(target) ?? recall(`glossary.${target}`) ?? [];
      this.#list.replaceChildren(...pairs.map((pair) => this.#row(pair)));
      this.#tidy();
    }
    return Object.fromEntries(this.#pairs().filter(([term, translation]) => term && translation));
  }

  #pairs() {
    const pairs = [...this.#list.children].map((row) =>
      [...row.querySelectorAll("input")].map((f) => f.value.trim()),
    );
    return pairs.filter((pair) => pair.some(Boolean));
  }

  #row([term = "", translation = ""] = []) {
    const field = (label, value) =>
      element("input", {
        value,
        placeholder: label,
        "aria-label": label,
        dir: "auto",
        autocapitalize: "off",
      });
    const remove = element("button", { class: "quiet icon", "aria-label": "Remove this term" }, ["×"]);
    const arrow = element("span", { "aria-hidden": true }, ["→"]);
    const row = element("li", {}, [
      field("Term", term),
      arrow,
      field("Its translation", translation),
      remove,
    ]);
    remove.addEventListener("click", () => {
      row.nextSibling.firstChild.focus();
      row.remove();
      this.#changed();
    });
    return row;
  }

  #paste(event) {
    const text = event.clipboardData.getData("text/plain");
    if (!/\S\t+\S/.test(text)) return;
    event.preventDefault();
    const lines = text.split(/\r?\n/).filter((line) => line.trim());
    event.target.closest("li").before(...lines.map((line) => this.#row(line.split("\t"))));
    this.#changed();
  }

  #tidy() {
    const last = [...(this.#list.lastChild?.querySelectorAll("input") ?? [])];
    if (!last.length || last.some((field) => field.value)) this.#list.append(this.#row());
    this.#toggle.querySelector(".badge").textContent =
      this.#pairs().filter((pair) => pair.every(Boolean)).length || "";
  }

  #changed() {
    this.#tidy();
    this.#lists.set(this.#target, this.#pairs());
    remember(`glossary.${this.#target}`, this.#pairs());
    this.onChange();
  }
}
