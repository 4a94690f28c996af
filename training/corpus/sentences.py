"""One spelling for a sentence: composed accents, single spaces, and no Moses tokenisation."""

import html
import re
import unicodedata
from collections.abc import Iterable

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
_DETACHED = re.compile(r" [.,](?= |$)| &(?:apos|quot);|&(?:apos|quot); | @-@ ")
_ATTACHED = re.compile(r"[^\s.](?:, |\.$)|\w[?!]$|[^\W\d]'\w")
# The Stanford IWSLT files were escaped, tokenised and escaped again.
_ESCAPED_TWICE = re.compile(r"&amp; (amp|lt|gt|quot|apos) ;")
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#91|#93|#124);")
_JOINER = re.compile(r" @([-,./])@ ")
_SPACE_TO_REMOVE = re.compile(r"(?<=[(\[{¿¡“„]) |(?<=[$£]) (?=\d)| (?=(?:[.,)\]}”…]|\.{2,})(?: |$))")
_SPACE_BEFORE_HIGH_MARK = re.compile(r" (?=[?!:;%]+(?:[ .,)]|$))")
_INSIDE_NUMBER = re.compile(r"(?<=\d) (:(?= \d\d\b)|/(?= \d)) ")
_QUOTE = re.compile(r' ?" ?')
_SINGLE_QUOTATION = re.compile(r"(?<!\S)' ([^']*?) '(?=[\s.,?!:;)\]]|$)")
_CLITIC = re.compile(r"(?<=\w) (?=(?:['’](?:s|t|m|d|re|ve|ll|clock)|n['’]t)\b)|(?<=s) (?=' )", re.IGNORECASE)
_ELISION = re.compile(r"(?<=[^\W\d]') (?=\w)")
_LONE_APOSTROPHE = re.compile(r"(?<=\w) (['’]) (?=(?:s|t|m|d|re|ve|ll)\b)")


def normalise(text: str) -> str:
    """Line separators, tabs and the like become spaces."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def looks_tokenised(sample: Iterable[str]) -> bool:
    """Whether more sentences set their commas and full stops apart than attach them."""
    return sum(bool(_DETACHED.search(text)) - bool(_ATTACHED.search(text)) for text in sample) > 0


def detokenise(text: str, language: str) -> str:
    """Undoes the Moses tokeniser. `sacremoses` would, but a training box need not have it."""
    if "&" in text:
        text = _ESCAPE.sub(lambda match: html.unescape(match[0]), _ESCAPED_TWICE.sub(r"&\1;", text))
    if "@" in text:
        text = _JOINER.sub(r"\1", text)
    if ":" in text or "/" in text:
        text = _INSIDE_NUMBER.sub(r"\1", text)
    text = _SPACE_TO_REMOVE.sub("", text)
    if language != "fr":  # French keeps a space there
        text = _SPACE_BEFORE_HIGH_MARK.sub("", text)
    if "'" in text or "’" in text:
        if language in ("fr", "it", "ca"):
            text = _ELISION.sub("", text)
        text = _SINGLE_QUOTATION.sub(r"'\1'", _LONE_APOSTROPHE.sub(r"\1", text))
        text = _CLITIC.sub("", text)
    return _attach_quotes(text) if '"' in text else text


def _attach_quotes(text: str) -> str:
    """Quotes open and close in turn. An odd one may close what an earlier sentence opened."""
    result, *parts = _QUOTE.split(text)
    ends_speech = result.endswith((".", "?", "!")) or not parts[0].strip(".,?!")
    opening = not (len(parts) % 2 and result and ends_speech)
    for part in parts:
        if opening:
            result += ('"' if not result or result[-1] in "([" else ' "') + part
        else:
            result += ('"' if not part or part[0] in ".,?!:;)]" else '" ') + part
        opening = not opening
    return result
