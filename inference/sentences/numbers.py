"""Ordinary numbers: the model reads them, but each keeps its value and takes the target's separators."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from phraseattn.inference.mapped import Mapped

_SEPARATORS = {
    language: separators
    for separators, languages in {
        (",", "."): "en zh ja ko th he hi bn ta te ml mr ur ms tl sw ga cy mt",
        (".", ","): "vi de es it pt nl id tr da el ro hr sl sr bs ca gl eu is mk az",
        ("\u202f", ","): "fr",
        ("\xa0", ","): "ru uk be pl cs sk sv no nb nn fi hu bg et lv lt sq af eo ka hy kk",
    }.items()
    for language in languages.split()
}
"""Thousands and decimals. Numbers from or into any other language stay as they are written."""

_SPELLED = {
    "en": "zero|no one|a|an|first|once|single|january two|second|twice|both|double|couple|february|monday "
    "three|third|march|tuesday four|fourth|quarter|april|wednesday five|fifth|may|thursday "
    "six|sixth|june|friday seven|seventh|july|saturday eight|eighth|august nine|ninth|september "
    "ten|tenth|decade|october eleven|eleventh|november twelve|twelfth|dozen|december",
    "vi": "không một|nhất|đầu hai ba bốn|tư năm sáu bảy tám chín mười",
    "fr": "zéro un|une|premier deux trois quatre cinq six sept huit neuf dix onze douze",
    "de": "null ein|eine|einen|eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf",
}
"""From zero up, the words that may stand for a small number."""

_COUNTING = {
    "en": re.compile(
        r"(?i)\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twel|thir|fift|twent|fort|hundred|thousand"
        r"|[mbt]r?illion|first|second|nin|once|twice|both|half|quarter|dozen|couple|pair|double|triple|single|decade"
        r"|centur|millenni|noon|midnight|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|\w+day\b|an?\b|[ivx]{2,}\b)"
    ),
    "vi": re.compile(
        r"(?i)\b(?:không|một|hai|ba|bốn|tư|năm|sáu|bảy|tám|chín|mười|mươi|chục|trăm|nghìn|ngàn|vạn|triệu|tỷ|tỉ"
        r"|nhất|nửa|rưỡi|đôi|tá|thập|kỷ|kỉ|[ivx]{2,})\b"
    ),
}
"""Words that a translation may rightly give in digits."""

_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
_SPACED_NUMBER = r"[0-9]{1,3}(?:[ \xa0\u202f][0-9]{3}(?![0-9]))+(?:,[0-9]+)?"
_DIGIT = re.compile("[0-9]")
_SIGN = regex.compile(r"(?<![\w.,)%\ufffc+-])[-+](?=[$£]?$)")


@dataclass(frozen=True, slots=True)
class Number:
    start: int
    end: int
    digits: str
    written: str
    """As the target language writes it."""
    fragile: bool
    """Whether its digits are too little to know it by: it has a sign, or another number has them too."""
    is_article: bool
    """Vietnamese often has 1 for "a", which a translation may do without."""


def is_ordinary(text: str, language: str) -> bool:
    """Whether this is a number as the language writes one."""
    return language in _SEPARATORS and _well_formed(language).fullmatch(text) is not None


def localise(text: str, source: str, target: str) -> str:
    if not is_ordinary(text, source) or target not in _SEPARATORS:
        return text
    (_, decimal), (new_group, new_decimal) = _SEPARATORS[source], _SEPARATORS[target]
    if (
        regex.fullmatch(r"[1-9][0-9]{0,2},000", text) and decimal == ","
    ):  # English thousands, left as they were
        decimal = "."
    return regex.sub(r"\D", lambda found: new_decimal if found[0] == decimal else new_group, text)


def find_numbers(text: str, source: str, target: str) -> list[Number]:
    if not _DIGIT.search(text):
        return []
    matches = list(_pattern(source).finditer(text))
    forms = Counter(_digits(form) for form in {match[0] for match in matches})
    numbers = []
    for match in matches:
        start, written, digits = match.start(), localise(match[0], source, target), _digits(match[0])
        if sign := _SIGN.search(text, max(0, start - 2), start):
            start, written = sign.start(), text[sign.start() : start] + written
        fragile, following = bool(sign) or forms[digits] > 1, text[match.end() : match.end() + 2]
        is_article = source == "vi" and written == "1" and following[:1] == " " and following.islower()
        numbers.append(Number(start, match.end(), digits, written, fragile, is_article))
    return numbers


def restore_numbers(output: Mapped, numbers: Sequence[Number], source: str, target: str) -> Mapped | None:
    """The output with each number as the target writes it, or None if one was lost or changed."""
    written = {number.digits: number.written for number in numbers}
    owed = Counter(number.digits for number in numbers)
    edits, strangers = [], False
    for match in _pattern(source, target).finditer(output.text):
        digits = _digits(match[0])
        if digits in written:
            owed[digits] -= 1
            edits.append((match.start(), match.end(), written[digits]))
        else:
            strangers = True
    if not strangers:
        owed.subtract(number.digits for number in numbers if number.is_article and owed[number.digits] > 0)
    for digits, count in owed.items():
        if count > 0 and (strangers or not _is_spelled(written[digits], output.text, target)):
            return None
        if count < 0 and len(digits) > 2:
            return None
    return output.edit(edits)


def has_invented_number(output: str, text: str, source: str, target: str) -> bool:
    """Whether the output has a number that neither digits nor words of the source text account for."""
    if source not in _COUNTING or not _DIGIT.search(output):
        return False
    given, written = (set(map(_digits, _pattern(source, target).findall(one))) for one in (text, output))
    return not written <= given and not _COUNTING[source].search(text)


def _is_spelled(number: str, text: str, language: str) -> bool:
    words = _SPELLED.get(language, "").split()
    if not number.isdigit() or len(number) > 2 or int(number) >= len(words):
        return False
    return regex.search(rf"(?i)\b(?:{words[int(number)]})s?\b", text) is not None


def _digits(number: str) -> str:
    return "".join(_DIGIT.findall(number))


@functools.cache
def _pattern(*languages: str) -> regex.Pattern[str]:
    spaced = any(_SEPARATORS.get(language, ",")[0].isspace() for language in languages)
    return regex.compile(f"{_SPACED_NUMBER}|{_NUMBER}" if spaced else _NUMBER)


@functools.cache
def _well_formed(language: str) -> regex.Pattern[str]:
    group, decimal = (" " if mark.isspace() else regex.escape(mark) for mark in _SEPARATORS[language])
    return regex.compile(rf"(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+)(?:{decimal}[0-9]+)?")
