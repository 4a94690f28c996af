"""Checks what the model wrote, and mends what can be mended."""

import re
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

import regex

from phraseattn.inference.languages.vietnamese import ACCENTED, mend_names
from phraseattn.inference.mapped import Mapped
from phraseattn.inference.segments import OBJECT
from phraseattn.inference.sentences import faults
from phraseattn.inference.sentences.numbers import has_invented_number, restore_numbers
from phraseattn.inference.sentences.sentence import Mark, Sentence
from phraseattn.inference.sentences.sentence_model import Candidate

_JUNK = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffc\ufffd⁇]")
_PLACEHOLDER = regex.compile(r"⟦\d*⟧?|⟧")
_STAND_IN = regex.compile(r"⟦\d*⟧?|⟧|(?<!\p{L})[Xx][1-4](?!\d)")
_SPACES = re.compile("  +")
_CONTENT = re.compile(r"\w")
_NO_QUOTES = re.compile('[^"“”„«»「]*')
_LETTERS = regex.compile(r"\p{L}+")


class Fault(Enum):
    """The gravest first. A reading with one of the first five is never returned."""

    UNUSABLE = 0
    LOST_SPAN = 1
    WRONG_ORDER = 2
    CHANGED_NUMBER = 3
    CHANGED_ACRONYM = 4
    TOO_LONG = 5
    LOOP = 6
    TOO_SHORT = 7
    INVENTED_NUMBER = 8
    LOST_QUOTES = 9


@dataclass(slots=True)
class Reading:
    """A candidate after checking and mending. Each `OBJECT` of its text is one of its marks."""

    sentence: Sentence
    candidate: Candidate
    output: Mapped
    marks: list[Mark] = field(default_factory=list)
    fault: Fault | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def wording(self) -> tuple[str, ...]:
        """Equal for readings that would be written alike."""
        return self.output.text.lower().rstrip(".!?:;, "), *(mark.name for mark in self.marks)


def read(sentence: Sentence, candidate: Candidate) -> Reading:
    reading = Reading(sentence, candidate, Mapped.of(candidate.text).sub(_JUNK, " "))
    reading.fault = _find_marks(reading) or _mend(reading)
    return reading


def _find_marks(reading: Reading) -> Fault | None:
    sentence, output = reading.sentence, reading.output
    if not sentence.marks and "⟦" not in output.text and "⟧" not in output.text:
        return None
    owed, edits = {mark.name: mark for mark in sentence.marks}, []
    for found in (_STAND_IN if "X1" in owed else _PLACEHOLDER).finditer(output.text):
        mark = owed.pop(found[0].upper(), None)
        edits.append((found.start(), found.end(), OBJECT if mark else ""))
        reading.marks += [mark] if mark else []
    reading.output = output.edit(edits)
    if owed:
        return Fault.LOST_SPAN
    if [mark for mark in reading.marks if mark.ordered] != [mark for mark in sentence.marks if mark.ordered]:
        return Fault.WRONG_ORDER
    return None


def _mend(reading: Reading) -> Fault | None:
    sentence, output = reading.sentence, reading.output
    source, task = sentence.shown.text, sentence.passage.task
    for mark in sentence.marks:
        source = source.replace(mark.name, OBJECT)
    output = faults.without_entities(output)
    cleaned = faults.without_directions(output, source)
    if cleaned is not output:
        reading.warnings.append("invention_removed")
    output = faults.without_loops(cleaned, source)
    looped = output is not cleaned
    output = reading.output = output.sub(_SPACES, " ").strip()
    if not _CONTENT.search(output.text) and not (reading.marks and len(source) < 8):
        return Fault.UNUSABLE
    if (
        task.source == "vi"
        and task.target == "en"
        and ACCENTED.isdisjoint(source)
        and not ACCENTED.isdisjoint(output.text)
    ):
        return Fault.UNUSABLE  # a model of both directions has turned English into Vietnamese
    if sentence.numbers:
        with_numbers = restore_numbers(output, sentence.numbers, task.source, task.target)
        if with_numbers is None:
            return Fault.CHANGED_NUMBER
        output = reading.output = with_numbers
    output = reading.output = mend_names(output, source, task.source, task.target, task.model)
    if sentence.acronyms and not _has_each(output.text, sentence.acronyms):
        return Fault.CHANGED_ACRONYM
    if faults.is_too_long(output.text, source):
        return Fault.TOO_LONG
    if looped or reading.candidate.reached_limit:
        return Fault.LOOP
    if faults.is_too_short(output.text, source):
        return Fault.TOO_SHORT
    if has_invented_number(output.text, source, task.source, task.target):
        return Fault.INVENTED_NUMBER
    return Fault.LOST_QUOTES if source.count('"') > 1 and _NO_QUOTES.fullmatch(output.text) else None


def _has_each(text: str, words: list[str]) -> bool:
    return Counter(words) <= Counter(_LETTERS.findall(text))
