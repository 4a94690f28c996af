// How the model's pieces are shown. SentencePiece marks the start of a word with "▁".

const END = "</s>";

export const startsWord = (token) => token.startsWith("▁") || token === END;

export const plainToken = (token) => (token === END ? "⟨end⟩" : token.replace(/^▁/, ""));

/** A piece that continues a word gets a hyphen, so that it is not taken for a word. */
export function tokenLabel(token) {
  return (!startsWord(token) && /^\p{L}/u.test(token) ? "‑" : "") + (plainToken(token) || "␣");
}

export function joinTokens(tokens) {
  return tokens
    .map((token) => (startsWord(token) ? " " : "") + plainToken(token))
    .join("")
    .trim();
}
