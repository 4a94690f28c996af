"""Ordinary numbers: the model reads them, but each keeps its value and takes the target's separators."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from phraseattn.inference.languages import Profile
from phraseattn.inference.mapped import Mapped

_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
_SPACED_NUMBER = r"[0-9]{1,3}(?:[ \xa0\u202f][0-9]{3}(?![0-9]))+(?:,[0-9]+)?"
_DIGIT = re.compile("[0-9]")
_SIGN = regex.compile(r"(?<![\w.,)%\ufffc+-])[-+](?=[$£]?$)")


class Number(NamedTuple):
    start: int
    end: int
    digits: str
    written: str
    """As the target language writes it."""
    fragile: bool
    """Whether its digits are too little to know it by: it has a sign, or another number has them too."""
    is_article: bool
    """Vietnamese often has 1 for "a", which a translation may do without."""


def is_ordinary(text: str, language: Profile) -> bool:
    """Whether this is a number as the language writes one."""
    return language.separators is not None and _well_formed(*language.separators).fullmatch(text) is not None


def localise(text: str, source: Profile, target: Profile) -> str:
    if not (source.separators and target.separators and is_ordinary(text, source)):
        return text
    (_, decimal), (new_group, new_decimal) = source.separators, target.separators
    if decimal == "," and regex.fullmatch(r"[1-9][0-9]{0,2},000", text):  # English thousands
        decimal = "."
    return regex.sub(r"\D", lambda found: new_decimal if found[0] == decimal else new_group, text)


def find_numbers(text: str, source: Profile, target: Profile) -> list[Number]:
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
        is_article = source.one_is_article and written == "1" and following[:1] == " " and following.islower()
        numbers.append(Number(start, match.end(), digits, written, fragile, is_article))
    return numbers


def restore_numbers(
    output: Mapped, numbers: Sequence[Number], source: Profile, target: Profile
) -> Mapped | None:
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


def has_invented_number(output: str, text: str, source: Profile, target: Profile) -> bool:
    """Whether the output has a number that neither digits nor words of the source text account for."""
    if not source.number_words or not _DIGIT.search(output):
        return False
    given, written = (set(map(_digits, _pattern(source, target).findall(one))) for one in (text, output))
    return not written <= given and not re.search(rf"(?i)\b{source.number_words}", text)


def _is_spelled(number: str, text: str, language: Profile) -> bool:
    words = language.small_numbers.split()
    if not number.isdigit() or len(number) > 2 or int(number) >= len(words):
        return False
    return regex.search(rf"(?i)\b(?:{words[int(number)]})s?\b", text) is not None


def _digits(number: str) -> str:
    return "".join(_DIGIT.findall(number))


@functools.lru_cache(256)
def _pattern(*languages: Profile) -> regex.Pattern[str]:
    spaced = any((language.separators or ",")[0].isspace() for language in languages)
    return regex.compile(f"{_SPACED_NUMBER}|{_NUMBER}" if spaced else _NUMBER)


@functools.lru_cache(256)
def _well_formed(*separators: str) -> regex.Pattern[str]:
    group, decimal = (" " if mark.isspace() else regex.escape(mark) for mark in separators)
    return regex.compile(rf"(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[0-9]+)(?:{decimal}[0-9]+)?")
