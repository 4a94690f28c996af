"""One spelling for a sentence: composed accents, single spaces, and no Moses tokenisation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]")
_DETACHED = re.compile(r" [.,](?= |$)| &(?:apos|quot);|&(?:apos|quot); | @-@ ")
_ATTACHED = re.compile(r"[^\s.](?:, |\.$)|\w[?!]$|[^\W\d]'\w")
# The Stanford IWSLT files were escaped, tokenised and escaped again.
_ESCAPED_TWICE = re.compile(r"&amp; (amp|lt|gt|quot|apos) ;")
_INSIDE_NUMBER = re.compile(r"(?<=\d) (:(?= \d\d\b)|/(?= \d)) ")
_SINGLE_QUOTATION = re.compile(r"(?<!\S)' ([^']*?) '(?= |$)")
_LONE_QUOTE = re.compile(r'(?<=[.?!]) "| "$')


def normalise(text: str) -> str:
    """Line separators, tabs and the like become spaces."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    return unicodedata.normalize("NFC", " ".join(text.split()))


def looks_tokenised(sample: Iterable[str]) -> bool:
    """Whether more sentences set their commas and full stops apart than attach them."""
    return sum(bool(_DETACHED.search(text)) - bool(_ATTACHED.search(text)) for text in sample) > 0


def detokenise(text: str, language: str) -> str:
    """Undoes the Moses tokeniser."""
    text = _INSIDE_NUMBER.sub(r"\1", _ESCAPED_TWICE.sub(r"&\1;", text))
    text = _SINGLE_QUOTATION.sub(r"\0\1'", text.replace("&apos;", "'"))  # Moses would attach it leftwards
    text = _detokenizer(language).detokenize(text.split())
    if text.count('"') == 1:  # after a full stop it closes what an earlier sentence opened
        text = _LONE_QUOTE.sub('" ', text).rstrip()
    return text.replace(" n't", "n't").replace("\0", "'")


@cache
def _detokenizer(language: str) -> Any:
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(language)
