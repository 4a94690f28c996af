// Undo and redo for the buttons that replace the whole text, which the browser's own history cannot undo.

import { byId } from "./dom.js";

const source = byId("source");

export class History {
  #stacks = { undo: [], redo: [] };
  #placed = null; // the text as a button last left it

  /** `read` returns the present state, which has a `text`, and `restore` brings one back. */
  constructor(read, restore) {
    [this.read, this.restore] = [read, restore];
    for (const way of ["undo", "redo"]) byId(way).addEventListener("click", () => this.#step(way));
    document.addEventListener("keydown", (event) => {
      const way = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key?.toLowerCase()];
      if (!way || !(event.ctrlKey || event.metaKey) || event.altKey || !this.#stacks[way].length) return;
      // Typing since then is the browser's to undo first, and other fields have their own history.
      if (source.value !== this.#placed || event.target.closest("input, dialog")) return;
      event.preventDefault();
      this.#step(way);
    });
  }

  /** Runs `change`, which replaces the text. */
  record(change) {
    const before = this.read();
    if (before.text) this.#stacks = { undo: [...this.#stacks.undo, before], redo: [] };
    change();
    this.#show();
  }

  #step(way) {
    const hadFocus = document.activeElement === byId(way);
    const other = way === "undo" ? "redo" : "undo";
    this.#stacks[other].push(this.read()); // so that neither button can lose a text
    this.restore(this.#stacks[way].pop());
    this.#show();
    if (hadFocus && byId(way).hidden) byId(other).focus();
  }

  #show() {
    this.#placed = source.value;
    for (const [way, stack] of Object.entries(this.#stacks)) byId(way).hidden = !stack.length;
  }
}
