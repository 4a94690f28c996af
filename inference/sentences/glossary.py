"""Finds a glossary's terms: whole words, longest first, case ignored."""

from collections.abc import Mapping
from dataclasses import dataclass

import regex

from phraseattn.inference.languages import Profile
from phraseattn.inference.mapped import Mapped
from phraseattn.inference.sentences.normalise import normalise
from phraseattn.model.errors import InputError

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_TOKEN = regex.compile(rf"[^\W{_UNSPACED}]+|[^ ]")
_UNWRITABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}]")
_LONGEST_TERM = 200


@dataclass(frozen=True, slots=True)
class Term:
    source: str
    target: str

    @property
    def capitalised(self) -> str:
        """The target at the start of a sentence. One with a case of its own, such as `iPhone`, keeps it."""
        if self.target.split()[0].islower() and self.target != self.source.lower():
            return self.target[0].upper() + self.target[1:]
        return self.target

    def cased_like(self, written: str) -> str:
        """The target outside any sentence, where it follows the case in which the source was written."""
        if written.isupper() and not self.source.isupper():
            return self.target.upper()
        return self.capitalised if written[0].isupper() else self.target


class Glossary:
    def __init__(self, entries: Mapping[str, str], language: Profile) -> None:
        self._language = language
        self._terms: dict[str, list[Term]] = {}
        self._beginnings: set[str] = set()
        for source, target in entries.items():
            if not (isinstance(source, str) and isinstance(target, str)):
                raise InputError("Both terms of a glossary entry must be strings.")
            plain = language.respell(normalise(Mapped.of(source))).text.strip()
            if not plain or not target.strip():
                raise InputError(
                    f"The glossary entry {source[:40]!r} has an empty term; fill it in or remove it."
                )
            if max(len(source), len(target)) > _LONGEST_TERM or _UNWRITABLE.search(plain + target.strip()):
                raise InputError(
                    f"Each term of the glossary entry {source[:40]!r} must be one line of valid Unicode, "
                    f"without tabs, of at most {_LONGEST_TERM} characters."
                )
            key = ""
            for token in _TOKEN.findall(plain):
                key += " " + token.casefold()
                self._beginnings.add(key)
            self._terms.setdefault(key, []).append(Term(plain, target.strip()))

    def find(self, text: str) -> list[tuple[int, int, Term]]:
        """Every occurrence, overlapping ones too, the longest first."""
        text = self._language.respell(Mapped.of(text)).text
        tokens = [(" " + match[0].casefold(), *match.span()) for match in _TOKEN.finditer(text)]
        found = []
        for first, (key, start, end) in enumerate(tokens):
            last = first
            while key in self._beginnings:
                if key in self._terms and not regex.match(r"'t\b", text[end : end + 3]):
                    # Of entries that differ only in case, the one written as in the text wins.
                    terms = self._terms[key]
                    found.append(
                        (start, end, next((t for t in terms if t.source == text[start:end]), terms[0]))
                    )
                last += 1
                if last == len(tokens):
                    break
                key, end = key + tokens[last][0], tokens[last][2]
        return sorted(found, key=lambda occurrence: occurrence[0] - occurrence[1])
