// The glossary editor: the rows for the target language, with one blank row at their end.

import { sendForm, sendJson } from "./api.js";
import { byId, download, element, megabytes, plural } from "./dom.js";
import { watch } from "./storage.js";
import { changeRows, rowsInto } from "./terms.js";

const MOST_ROWS_SHOWN = 200;
const ROWS_WITHOUT_SEARCH = 12;
const LONGEST_TERM = 200;

const isComplete = ({ term, translation }) => term && translation;

export class Glossary {
  #panel = byId("glossary");
  #list = this.#panel.querySelector("ul");
  #toggle = byId("glossary-toggle");
  #search = byId("find-term");
  #target = null;

  /** `stored` is the menu of the server's glossaries. */
  constructor(languages, limits, stored, onChange) {
    Object.assign(this, { languages, limits, stored, onChange });
    this.#toggle.addEventListener("click", () => this.#open(this.#panel.hidden));
    this.#search.addEventListener("input", () => this.#draw());
    this.#list.addEventListener("paste", (event) => this.#paste(event));
    byId("import-terms").addEventListener("click", () => byId("terms-file").click());
    byId("terms-file").addEventListener("change", ({ target: input }) => {
      if (input.files.length) this.importFile(input.files[0]);
      input.value = "";
    });
    byId("export-terms").addEventListener("click", () => {
      download(new Blob([JSON.stringify(this.terms, null, 2)]), `glossary.${this.#target}.json`);
    });
    byId("remove-terms").addEventListener("click", () => {
      this.#replace(this.#rows(), [], `Removed ${plural(this.#rows().length, "term")}.`);
      this.#list.lastChild.firstChild.focus();
    });
    byId("store-terms").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#store(byId("glossary-name").value.trim());
    });
    watch("glossary.", () => {
      this.#draw();
      onChange();
    });
  }

  /** What to send with a translation. */
  get terms() {
    const terms = new Map();
    for (const { term, translation } of this.#rows().filter(isComplete)) {
      if (!terms.has(term)) terms.set(term, translation);
    }
    return Object.fromEntries(terms);
  }

  /** Follows the languages and the stored glossary. */
  update() {
    if (this.#target === this.languages.target) return this.#summarise();
    this.#target = this.languages.target;
    this.#say("");
    this.#draw();
  }

  importFile(file) {
    const most = this.limits.max_body_bytes;
    if (file.size > most) return this.#fail(`A glossary file can have up to ${megabytes(most)}.`);
    this.#import((languages) => sendForm("glossaries/parse", { ...languages, file }));
  }

  #rows(target = this.languages.target) {
    return rowsInto(target, this.languages);
  }

  #source() {
    return this.languages.likelySource ?? this.languages.usualSource(this.#target);
  }

  #open(open) {
    this.#panel.hidden = !open;
    this.#toggle.setAttribute("aria-expanded", open);
    if (!open) return;
    this.#draw();
    this.#list.lastChild.firstChild.focus();
    this.stored.refresh();
  }

  #draw() {
    const sought = this.#search.value.trim().toLowerCase();
    const rows = this.#panel.hidden ? [] : this.#rows();
    const found = rows.filter((row) => `${row.term}\n${row.translation}`.toLowerCase().includes(sought));
    const shown = found.slice(-MOST_ROWS_SHOWN);
    this.#list.replaceChildren(...shown.map((row) => this.#item(row)), this.#item());
    this.#search.hidden = !sought && rows.length <= ROWS_WITHOUT_SEARCH;
    byId("terms-shown").textContent =
      shown.length < rows.length ? `Showing ${shown.length} of ${plural(rows.length, "term")}` : "";
    this.#summarise();
  }

  #summarise() {
    const count = Object.keys(this.terms).length;
    const name = (code) => this.languages.byCode.get(code)?.name ?? "Any language";
    byId("terms-direction").textContent = `${name(this.#source())} → ${name(this.#target)}`;
    this.#toggle.querySelector(".badge").textContent = count + this.stored.count || "";
    for (const id of ["export-terms", "remove-terms", "store-terms"]) byId(id).hidden = !count;
  }

  /** Without a row it is the blank one, which becomes a row when it is typed in. */
  #item(row) {
    const field = (label, value = "") =>
      element("input", {
        value,
        placeholder: label,
        "aria-label": label,
        maxlength: LONGEST_TERM,
        dir: "auto",
        autocapitalize: "off",
      });
    const fields = [field("Term", row?.term), field("Becomes", row?.translation)];
    const arrow = element("span", { "aria-hidden": true }, ["→"]);
    const remove = element("button", { class: "quiet icon", "aria-label": "Remove this term" }, ["×"]);
    const item = element("li", {}, [fields[0], arrow, fields[1], remove]);
    item.addEventListener("input", () => {
      const [term, translation] = fields.map(({ value }) => value.trim());
      const typed = term || translation ? { term, translation, source: row?.source ?? this.#source() } : null;
      this.#change(this.#target, row ? [row] : [], typed ? [typed] : []);
      row = typed;
      if (!item.nextSibling) item.after(this.#item());
    });
    remove.addEventListener("click", () => {
      item.nextSibling.firstChild.focus();
      item.remove();
      if (row) this.#change(this.#target, [row], [], `Removed “${row.term || row.translation}”.`);
    });
    return item;
  }

  /** A change with a `message` can be undone. */
  #change(target, removed, added, message = "") {
    const isKept = changeRows(target, this.languages, removed, added);
    const undo = element("button", { class: "quiet" }, ["Undo"]);
    undo.addEventListener("click", () => {
      this.#replace(added, removed, "", target);
      this.#list.lastChild.firstChild.focus();
    });
    if (isKept) this.#say(message, ...(message ? [undo] : []));
    else this.#fail("This browser would not keep the terms, so they last only until this page closes.");
    this.#summarise();
    this.onChange();
  }

  #replace(removed, added, message, target = this.#target) {
    this.#change(target, removed, added, message);
    this.#search.value = "";
    this.#draw();
  }

  #paste(event) {
    const text = event.clipboardData.getData("text/plain");
    if (!/[\t\r\n]/.test(text.trim())) return; // one cell
    event.preventDefault();
    this.#import((languages) => sendJson("glossaries/parse", { ...languages, text }));
  }

  /** `parse` has the server read the terms, so that the page takes all that the command line does. */
  async #import(parse) {
    const [source, target] = [this.#source(), this.#target];
    this.#say("Reading the terms…");
    let entries;
    try {
      ({ entries } = await parse({ source: source ?? "auto", target }));
    } catch (error) {
      return this.#fail(error.message);
    }
    const added = Object.entries(entries).map(([term, translation]) => ({ term, translation, source }));
    const rows = this.#rows(target);
    const removed = rows.filter(({ term }) => Object.hasOwn(entries, term));
    const most = this.limits.max_glossary_entries;
    if (!added.length) return this.#fail("No terms were found. Give each term and its translation a row.");
    if (rows.length - removed.length + added.length > most) {
      return this.#fail(`Nothing was added, since a glossary can have up to ${plural(most, "term")}.`);
    }
    const hadFocus = this.#list.contains(document.activeElement);
    this.#replace(removed, added, `Added ${plural(added.length, "term")}.`, target);
    if (hadFocus) this.#list.lastChild.firstChild.focus();
  }

  async #store(name) {
    if (!this.#source()) return this.#fail("Choose the language to translate from, then store the terms.");
    try {
      await this.stored.save(name, this.#source(), this.#target, this.terms);
      this.#say(`Stored in “${name}”.`);
    } catch (error) {
      this.#fail(error.message);
    }
  }

  #say(...parts) {
    byId("glossary-status").replaceChildren(...parts.filter(Boolean));
  }

  #fail(message) {
    this.#say(element("span", { class: "failure" }, [message]));
  }
}
