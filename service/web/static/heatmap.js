// The heatmap: a table that the pointer and the arrow keys can walk.

import { strongest } from "./colour.js";
import { byId, clamp, element, highlighter, percent } from "./dom.js";

const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  Home: [0, -Infinity],
  End: [0, Infinity],
  PageUp: [-Infinity, 0],
  PageDown: [Infinity, 0],
};

export class Heatmap {
  #table = byId("heatmap");
  #light = highlighter("lit");
  #cells = [];
  #rowHeads = [];
  #columnHeads = [];
  #gates = [];
  #places = new Map(); // a cell or a heading -> {row, column}; a heading has one of the two

  /** `onPoint` gets the place under the pointer or the focus, or `{}` when there is none. */
  constructor(onPoint) {
    addEventListener("resize", () => this.#fit());
    const placeOf = (node) => this.#places.get(node.closest("td, th")) ?? {};
    this.#table.addEventListener("pointerover", (event) => onPoint(placeOf(event.target)));
    this.#table.addEventListener("focusin", (event) => {
      onPoint(placeOf(event.target));
      this.#reveal(event.target);
    });
    this.#table.addEventListener("pointerleave", (event) => event.pointerType === "touch" || onPoint({}));
    this.#table.addEventListener("focusout", () => onPoint({}));
    this.#table.addEventListener("keydown", (event) => {
      if (!(event.key in MOVES) || event.altKey) return;
      event.preventDefault();
      const [{ row, column }, [down, right]] = [placeOf(event.target), MOVES[event.key]];
      const next =
        this.#cells[clamp(row + down, this.#cells.length)][clamp(column + right, this.#cells[0].length)];
      this.#table.querySelector("[tabindex='0']").tabIndex = -1;
      next.tabIndex = 0;
      next.focus({ preventScroll: true });
    });
  }

  /** `rows` are labels and `columns` are nodes. */
  build({ kind, corner, rows, columns, gated }) {
    this.#places.clear();
    const place = (node, where) => {
      this.#places.set(node, where);
      return node;
    };
    this.#columnHeads = columns.map((label, column) =>
      place(element("th", { scope: "col" }, [label]), { column }),
    );
    this.#rowHeads = rows.map((label, row) =>
      place(element("th", { scope: "row", title: label }, [label]), { row }),
    );
    this.#cells = rows.map((_, row) =>
      columns.map((_, column) => place(element("td", { tabindex: -1 }), { row, column })),
    );
    this.#gates = gated ? rows.map((_, row) => place(element("td", { class: "gate" }), { row })) : [];
    this.#cells[0]?.[0].setAttribute("tabindex", 0);

    const head = element("tr", {}, [element("th", { class: "corner" }, [corner]), ...this.#columnHeads]);
    if (gated) head.append(element("th", { scope: "col", class: "gate" }, ["Gate"]));
    const body = this.#cells.map((cells, row) =>
      element("tr", {}, [this.#rowHeads[row], ...cells, ...this.#gates.slice(row, row + 1)]),
    );
    this.#table.className = kind;
    this.#table.style.setProperty("--columns", columns.length);
    this.#table.replaceChildren(element("thead", {}, [head]), element("tbody", {}, body));
    this.#table.parentNode.scrollTo(0, 0);
    this.#fit();
  }

  /** `weights` is [row][column] and `gates` is [row]. */
  paint(colourOf, weights, gates) {
    this.#cells.forEach((cells, row) => {
      const best = strongest(weights[row]);
      cells.forEach((cell, column) => {
        cell.style.backgroundColor = colourOf(weights[row][column]);
        cell.textContent = Math.round(100 * weights[row][column]);
        cell.classList.toggle("best", column === best);
      });
    });
    this.#gates.forEach((cell, row) => {
      cell.style.setProperty("--share", percent(gates[row]));
      cell.textContent = percent(gates[row]);
    });
  }

  point({ row, column }) {
    this.#light([this.#rowHeads[row], this.#columnHeads[column], this.#cells[row]?.[column]].filter(Boolean));
  }

  /** Turns the headings on their side where their words would make the map wider than its place. */
  #fit() {
    this.#table.classList.remove("turned");
    this.#table.classList.toggle("turned", this.#table.offsetWidth > this.#table.parentNode.clientWidth);
  }

  /** The headings stay in place over the cells, and their size depends on the sentence. */
  #reveal(cell) {
    const { width, height } = this.#table.querySelector(".corner").getBoundingClientRect();
    this.#table.parentNode.style.scrollPadding = `${Math.ceil(height)}px 0 0 ${Math.ceil(width)}px`;
    cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}
