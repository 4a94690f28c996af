"""SentencePiece's pieces as people can read them."""

import itertools
import re
from collections.abc import Iterator, Sequence

from phraseattn.inference.attention.maps import Phrase

_WORD_START, _END = "▁", "</s>"
_END_LABEL = "⟨end⟩"
_LONGEST_TOKEN, _LONGEST_PHRASE = 40, 80


def token_labels(tokens: Sequence[str]) -> list[str]:
    """A dot before each piece that continues a word is easier to read than the marks of word starts."""
    labels = []
    for (text, part, parts), before in zip(_spelled(tokens), (_WORD_START, *tokens), strict=False):
        text = _END_LABEL if text == _END else _shortened(text, _LONGEST_TOKEN)
        continues = before != _WORD_START and text[:1].isalnum() and part == 1
        label = f"·{text}" if continues else text.removeprefix(_WORD_START) or "␣"
        labels.append(f"{label} ({part}/{parts})" if parts > 1 else label)
    return labels


def spelling(tokens: Sequence[str]) -> list[str]:
    """What each token adds to the sentence, spaces included. A character belongs to its first byte."""
    texts = (text if part == 1 else "" for text, part, _ in _spelled(tokens))
    return [f" {_END_LABEL}" if text == _END else text.replace(_WORD_START, " ") for text in texts]


def phrase_labels(tokens: Sequence[str], phrases: Sequence[Phrase]) -> list[str]:
    """In whole words: one that lies in two phrases is shown in the phrase where it begins."""
    texts = spelling(tokens)
    for index in range(len(texts) - 1, 0, -1):
        first = texts[index][:1]
        # Letters without case may belong to a script that has no spaces between its words.
        if first.lower() != first.upper() and (not texts[index - 1] or texts[index - 1][-1].isalpha()):
            texts[index - 1 : index + 1] = texts[index - 1] + texts[index], ""
    return [
        _shortened("".join(texts[phrase.start : phrase.end]).strip() or f"·{phrase.text}", _LONGEST_PHRASE)
        for phrase in phrases
    ]


def phrases_of(tokens: Sequence[str], size: int) -> list[Phrase]:
    """A character whose bytes lie in two phrases is shown in both."""
    spelled, phrases = list(_spelled(tokens)), []
    for start in range(0, len(tokens), size):
        members = spelled[start : start + size]
        text = "".join(text for index, (text, part, _) in enumerate(members) if part == 1 or index == 0)
        text = text.replace(_WORD_START, " ").replace(_END, f" {_END}").strip()
        phrases.append(Phrase(text, start, start + len(members)))
    return phrases


def _shortened(label: str, most: int) -> str:
    return label if len(label) <= most else label[: most - 1] + "…"


def _spelled(tokens: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each token's text, and which of how many parts it is: <0xC3> and <0x9D> are the two parts of Ý."""
    for are_bytes, run in itertools.groupby(
        tokens, lambda token: bool(re.fullmatch("<0x[0-9A-F]{2}>", token))
    ):
        if not are_bytes:
            yield from ((token, 1, 1) for token in run)
            continue
        for character in bytes(int(token[3:5], 16) for token in run).decode(errors="surrogateescape"):
            parts = len(character.encode(errors="surrogateescape"))
            shown = character.encode(errors="replace").decode()  # a decoder may write a stray byte
            yield from ((shown, part, parts) for part in range(1, parts + 1))
