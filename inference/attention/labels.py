"""SentencePiece's pieces as people can read them."""

import itertools
import re
from collections.abc import Iterator, Sequence

from phraseattn.inference.attention.maps import Phrase

_WORD_START, _END = "▁", "</s>"


def token_labels(tokens: Sequence[str]) -> list[str]:
    """A dot before each piece that continues a word is easier to read than the marks of word starts."""
    labels = []
    for (text, part, parts), before in zip(_spelled(tokens), (_WORD_START, *tokens), strict=False):
        continues = before != _WORD_START and text[:1].isalnum() and part == 1
        label = f"·{text}" if continues else text.removeprefix(_WORD_START) or "␣"
        labels.append(f"{label} ({part}/{parts})" if parts > 1 else label)
    return labels


def phrases_of(tokens: Sequence[str], size: int) -> list[Phrase]:
    """A character whose bytes lie in two phrases is shown in both."""
    spelled, phrases = list(_spelled(tokens)), []
    for start in range(0, len(tokens), size):
        members = spelled[start : start + size]
        text = "".join(text for index, (text, part, _) in enumerate(members) if part == 1 or index == 0)
        text = text.replace(_WORD_START, " ").replace(_END, f" {_END}").strip()
        phrases.append(Phrase(text, start, start + len(members)))
    return phrases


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
