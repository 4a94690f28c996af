// Files, chosen or dropped. Each gets a row that ends as a download link or an error.

import { getJson } from "./api.js";
import { byId, element } from "./dom.js";
import { warningItems } from "./results.js";

function askForEncoding(onAnswer) {
  const field = element("input", {
    list: "encodings",
    placeholder: "Encoding",
    "aria-label": "Encoding",
    required: "",
  });
  const form = element("form", {}, [field, element("button", {}, ["Try again"])]);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onAnswer(field.value.trim());
  });
  return form;
}

async function translateFile(file, options) {
  const controller = new AbortController();
  const state = element("span", { class: "hint" }, ["Translating…"]);
  const remove = element("button", { class: "quiet icon", "aria-label": `Dismiss ${file.name}` }, ["×"]);
  const row = element("li", {}, [element("span", { class: "name" }, [file.name]), state, remove]);
  let address;
  remove.addEventListener("click", () => {
    controller.abort();
    if (address) URL.revokeObjectURL(address);
    row.remove();
    byId("choose-file").focus();
  });
  byId("files").prepend(row);

  const body = new FormData();
  const fields = { ...options, file, glossary: JSON.stringify(options.glossary), reply: "json" };
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  try {
    const onWait = (message) => (state.textContent = message);
    const reply = await getJson("translate/file", {
      method: "POST",
      body,
      signal: controller.signal,
      onWait,
    });
    const bytes = Uint8Array.from(atob(reply.content), (character) => character.charCodeAt(0));
    // Not the file's own type: opened in a tab, translated HTML would run as this page, beside the key.
    address = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    const attributes = { class: "button primary", href: address, download: reply.name };
    state.replaceWith(element("a", attributes, [`Download ${reply.name}`]));
    row.append(element("ul", { class: "warnings" }, warningItems(reply.warnings)));
  } catch (error) {
    state.className = "failure";
    state.textContent = error.message;
    if (!options.encoding && !error.message.includes("encoding")) return;
    const retry = (encoding) => {
      remove.click();
      translateFile(file, { ...options, encoding });
    };
    row.append(askForEncoding(retry));
  }
}

export function setUpFiles(currentOptions) {
  const input = byId("file");
  const translateAll = (files) => [...files].forEach((file) => translateFile(file, currentOptions()));
  byId("choose-file").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    translateAll(input.files);
    input.value = ""; // so that the same file can be chosen again
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      byId("translator").classList.toggle("dropping", type === "dragover");
      if (type === "drop") translateAll(event.dataTransfer.files);
    });
  }
}
