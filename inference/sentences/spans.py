"""Finds what must come through exactly: addresses, placeholders, codes, emoji and unknown characters."""

import re
import unicodedata
from collections.abc import Iterator

import regex

from phraseattn.inference.languages.vietnamese import ACCENTED
from phraseattn.inference.placeholders import FORMS, GRAPHEME, SpanKind, pattern_of
from phraseattn.inference.sentences.numbers import is_ordinary
from phraseattn.inference.sentences.sentence_model import SentenceModel, is_common

Found = tuple[int, int, SpanKind]

_PLAIN_WORDS = re.compile(r"""(?:"?[^\W\d_]{1,40}+(?:['-][^\W\d_]{1,20}+)?+[,.;:!?"']*+(?: |$)|-- )*+""")
"""Most sentences are this and no more, which is quicker to see than that they have no span."""
_QUANTITY = regex.compile(
    r"(?:\p{L}?\p{Ll}+-)*(?P<number>\d+(?:[.,]\d+)*)(?:-(?P<number>\d+(?:[.,]\d+)*))?"
    r"(?:\p{L}{1,3}|[ap]\.m)?(?:[-/]\p{Ll}+)*"
)
_CODE = regex.compile(
    r"[\d_\\=+(]|::|->|^\w\w?/\w$"  # ZX01, a_b, f(), a::b, km/h
    r"|\p{Ll}\p{Lu}.*[./]|[./].*\p{Ll}\p{Lu}|\w\w\.[a-z]+(?:$|[./])|\.(?:[a-z]{2}|[A-Z]{3})"  # but not e.g.
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]+")
_LABEL = regex.compile(
    r"(?i)\b(?:versions?|ver\.|v\.|release|build|update|sections?|chapter|clause|article|figure|fig\.|table|step"
    r"|rule|item|paragraph|bản|mục|điều|chương|hình|bảng|bước|phần)\s$"
)
_NAME_BEFORE = regex.compile(r"(?P<inside>[\w,] )?\b(?P<name>\p{Ll}*\p{Lu}\p{L}+) $")
_NO_NOUN_AFTER = regex.compile(r" (?:and|or|is|was|has|will|can|does|now|adds|supports|requires)\b")
_UNIT_AFTER = regex.compile(r"%| (?:[mb]illion|percent|times|triệu|tỷ|tỉ|lần)")
_LETTERS_OR_SIGN = regex.compile(r"\p{L}{3,}+(?=\p{No}++(?!\w))|[\w\p{No}]+|" + GRAPHEME)
_LONGEST_WORD = 40
_READABLE = frozenset(" \ufffc—–()")
"""Dashes and parentheses are dealt with a sentence at a time."""
_READABLE_IN_VIETNAMESE = _READABLE | ACCENTED
"""A rare letter may have no piece of its own, yet the model has read its bytes in training."""


def find_spans(text: str, language: str, model: SentenceModel) -> Iterator[Found]:
    """In order and apart."""
    done = 0
    if not _PLAIN_WORDS.fullmatch(text):
        # Scripts without spaces would join a whole clause to the address or number inside it.
        view = _UNSPACED.sub(lambda found: " " * len(found[0]), text)
        for start, end, kind in _by_form(view, language, model):
            yield from _unknown(text, done, start, language, model)
            yield start, end, kind
            done = end
    yield from _unknown(text, done, len(text), language, model)


def _by_form(text: str, language: str, model: SentenceModel) -> Iterator[Found]:
    for found in pattern_of().finditer(text):
        if found.lastgroup == "telephone" and not _is_telephone(found[0], language):
            matches = list(pattern_of("word").finditer(text, *found.span()))
        else:
            matches = [found]
        for match in matches:
            if match.lastgroup != "word" or _is_code(match, text, language, model):
                yield match.start(), match.end(), FORMS[match.lastgroup].kind


def _is_telephone(text: str, language: str) -> bool:
    if sum(map(str.isdigit, text)) < 7 or is_ordinary(text, language):
        return False
    return text[0] in "+(0" or len(regex.findall(r"[ .-]", text)) > 1 or "-" in text


def _is_code(match: regex.Match[str], text: str, language: str, model: SentenceModel) -> bool:
    word = match[0]
    if len(word) > _LONGEST_WORD:
        return not all(part.isalpha() and len(part) < 20 for part in regex.split("[-/]", word))
    if word.isalpha() and word[1:].islower():
        return False
    if quantity := _QUANTITY.fullmatch(word):
        return any(
            _is_identifier(number, match, text, language, model) for number in quantity.captures("number")
        )
    if word.count("/") > 1 and not all(is_common(part, model) for part in word.split("/")):
        return True
    return _CODE.search(word) is not None


def _is_identifier(
    number: str, match: regex.Match[str], text: str, language: str, model: SentenceModel
) -> bool:
    """Whether a number names something, as a version or an account does, rather than counts it."""
    if number.isdigit():
        return len(number) > 6 or (number[0] == "0" and len(number) > 1) or not number.isascii()
    if not is_ordinary(number, language):
        return True
    parts = number.split(".")
    if len(parts) == 4 and all(part.isdigit() and part != "000" and int(part) < 256 for part in parts):
        return True
    before = text[max(0, match.start() - 40) : match.start()]
    if "," in number or match[0] != number or _UNIT_AFTER.match(text, match.end()):
        return False
    if is_ordinary(number, "vi") and language != "en":  # thousands
        return False
    if name := _NAME_BEFORE.search(before):
        counts_nothing = _NO_NOUN_AFTER.match(text, match.end())
        if name["inside"] or counts_nothing or not is_common(name["name"], model):
            return True
    return _LABEL.search(before) is not None


def _unknown(text: str, start: int, end: int, language: str, model: SentenceModel) -> Iterator[Found]:
    """A word with an unknown letter is kept whole, since its rest would mean nothing."""
    characters = set(text[start:end]) - model.readable
    for one in characters:
        # A tokeniser that normalises would claim to know ³, and read it as 3.
        if (model.knows(one) or model.knows(one.lower())) and unicodedata.is_normalized("NFKC", one):
            model.readable.add(one)
    unknown = characters and characters - model.readable - (
        _READABLE_IN_VIETNAMESE if language == "vi" else _READABLE
    )
    if unknown:
        for match in _LETTERS_OR_SIGN.finditer(text, start, end):
            if not unknown.isdisjoint(match[0]):
                for part in regex.finditer(r"[^\s\ufffc]+", text, pos=match.start(), endpos=match.end()):
                    is_word = regex.search(r"[\p{L}\p{Nd}\p{Sc}¼-¾⅐-⅞]", part[0])
                    yield part.start(), part.end(), SpanKind.WORD if is_word else SpanKind.SYMBOL
