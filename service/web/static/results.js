// What the page shows of a translation: its text, its warnings and its alternatives.

import { byId, element } from "./dom.js";
import { showTarget } from "./panes.js";

export function warningItems(warnings) {
  return [...new Set(warnings.map((warning) => warning.message))].map((message) =>
    element("li", {}, [message]),
  );
}

/** `text` with emphasis on the words that are new beside `shown`, and on those around a gap. */
function differences(text, shown) {
  const seams = (words) => [...words, ""].map((word, index) => `${words[index - 1] ?? ""} ${word}`);
  const old = new Set(seams(shown.split(/\s+/)));
  const broken = seams(text.split(/\s+/)).map((seam) => !old.has(seam)); // before each word, and after the last
  const isNew = (word) => broken[word] && broken[word + 1];
  const isGap = (seam) => broken[seam] && !isNew(seam - 1) && !isNew(seam);
  return text.split(/(\s+)/).map((part, index) => {
    const word = index / 2;
    return index % 2 === 0 && (isNew(word) || isGap(word) || isGap(word + 1))
      ? element("strong", {}, [part])
      : part;
  });
}

function showCandidate(candidates, shown) {
  showTarget(shown.text, shown.alignment);
  const others = candidates.filter((candidate) => candidate.text !== shown.text);
  const list = byId("alternatives").querySelector("ul");
  const items = others.map((candidate, index) => {
    const text = element(
      "span",
      { dir: "auto", lang: byId("target").lang },
      differences(candidate.text, shown.text),
    );
    const button = element("button", { class: "quiet", title: "Use this translation" }, [text]);
    button.addEventListener("click", () => {
      showCandidate(candidates, candidate);
      list.querySelectorAll("button")[index].focus();
    });
    return element("li", {}, [button]);
  });
  list.replaceChildren(...items);
  byId("alternatives").hidden = !others.length;
}

export function showTranslation(translation = { text: "", alternatives: [], warnings: [] }) {
  showCandidate([translation, ...translation.alternatives], translation);
  byId("warnings").replaceChildren(...warningItems(translation.warnings));
}

byId("copy").addEventListener("click", async () => {
  const label = byId("copy").querySelector("span");
  try {
    await navigator.clipboard.writeText(byId("target").textContent);
    label.textContent = "Copied";
  } catch {
    // Pages served over plain HTTP to another machine have no clipboard API.
    getSelection().selectAllChildren(byId("target"));
    label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 1500);
});
