"""From what the model wrote to a draft: checks it, mends what can be mended, and puts protected text back."""

import bisect
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

import regex

from phraseattn.inference.text import faults
from phraseattn.inference.text.alignment import link_words
from phraseattn.inference.text.blocks import OBJECT, Link
from phraseattn.inference.text.casing import (
    Style,
    capitalise,
    continue_sentence,
    starts_with_capital,
    write_case,
)
from phraseattn.inference.text.drafts import Draft, join
from phraseattn.inference.text.glossary import Term
from phraseattn.inference.text.languages import UNSPACED
from phraseattn.inference.text.mapped import Mapped
from phraseattn.inference.text.numbers import restore_numbers
from phraseattn.inference.text.passage import capitalised, occurrences
from phraseattn.inference.text.sentence import Mark, Sentence
from phraseattn.inference.text.sentence_model import Candidate, TokenAlignment

_JUNK = regex.compile(r"[\p{Cc}\p{Zl}\p{Zp}\ufffc\ufffd⁇]")
_PLACEHOLDER = regex.compile(r"⟦\d*⟧?|⟧")
_STAND_IN = regex.compile(r"⟦\d*⟧?|⟧|(?<!\p{L})[Xx][1-4](?!\d)")
_SPACES = regex.compile(r" {2,}")
_CONTENT = regex.compile(r"\w")
_LETTERS = regex.compile(r"\p{L}+")
_QUOTES = regex.compile(r'"')


class Fault(Enum):
    """The gravest first. A reading with one of the first four is never returned."""

    EMPTY = 0
    LOST_SPAN = 1
    WRONG_ORDER = 2
    CHANGED_NUMBER = 3
    CHANGED_ACRONYM = 4
    TOO_LONG = 5
    LOOP = 6
    TOO_SHORT = 7


@dataclass(slots=True)
class Reading:
    """A candidate after checking and mending. Each `OBJECT` of its text is one of its marks."""

    sentence: Sentence
    candidate: Candidate
    output: Mapped
    marks: list[Mark] = field(default_factory=list)
    fault: Fault | None = None
    warnings: list[str] = field(default_factory=list)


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
        edits.append((*found.span(), OBJECT if mark else ""))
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
    cleaned = faults.without_directions(output, source)
    if cleaned is not output:
        reading.warnings.append("invention_removed")
    output = faults.without_loops(cleaned, source)
    looped = output is not cleaned
    output = reading.output = output.sub(_SPACES, " ").strip()
    if not _CONTENT.search(output.text) and not (reading.marks and len(source) < 20):
        return Fault.EMPTY
    if sentence.numbers:
        with_numbers = restore_numbers(output, sentence.numbers, task.source, task.target)
        if with_numbers is None:
            return Fault.CHANGED_NUMBER
        output = reading.output = with_numbers
    if sentence.acronyms and not _has_each(output.text, sentence.acronyms):
        return Fault.CHANGED_ACRONYM
    if faults.is_too_long(output.text, source):
        return Fault.TOO_LONG
    if looped or reading.candidate.reached_limit:
        return Fault.LOOP
    return Fault.TOO_SHORT if faults.is_too_short(output.text, sentence.plain.text) else None


def _has_each(text: str, words: list[str]) -> bool:
    return Counter(words) <= Counter(_LETTERS.findall(text))


def needs_alignment(sentence: Sentence) -> bool:
    return bool(sentence.casing.stressed) or sentence.passage.needs_words(sentence.plain.extent)


def write(reading: Reading, alignment: TokenAlignment | None) -> Draft:
    sentence, passage = reading.sentence, reading.sentence.passage
    output = _polish(reading)
    links: list[Link] = link_words(sentence, output, alignment) if alignment else []
    stressed = {
        target
        for source, target in links
        if any(a < source[1] and source[0] < b for a, b in sentence.casing.stressed)
    }
    for start, end in stressed:
        if len(upper := output.text[start:end].upper()) == end - start:
            output = output.edit([(start, end, upper)])
    links.sort(key=lambda link: link[1])
    drafts, done = [], 0
    for index, mark in zip(
        [*occurrences(output.text), len(output.text)], [*reading.marks, None], strict=True
    ):
        first, last = (bisect.bisect_left(links, at, key=lambda link: link[1][0]) for at in (done, index))
        own = [(source, (start - done, end - done)) for source, (start, end) in links[first:last]]
        drafts.append(Draft(output.text[done:index], links=own))
        if mark:

            def cased(term: Term, opens: bool = index == 0) -> str:
                if sentence.casing.style is Style.CAPITALS and term.source != term.target:
                    return term.target.upper()
                return capitalised(term) if opens and starts_with_capital(sentence.written) else term.target

            drafts.append(passage.copy(*mark.span, cased))
        done = index + 1
    draft = join(drafts) if reading.marks else drafts[0]
    if passage.block.marked and not passage.needs_words(sentence.plain.extent):
        draft.links = [(sentence.plain.extent, (0, len(draft.text)))]
    draft.log_probability, draft.tokens = reading.candidate.log_probability, len(reading.candidate.tokens) + 1
    draft.warnings = [(code, sentence.written) for code in reading.warnings]
    return draft


def _polish(reading: Reading) -> Mapped:
    """Gives the output the source's case, spacing and typography."""
    sentence, output = reading.sentence, reading.output
    task, plain, written = sentence.passage.task, sentence.plain.text, sentence.written
    if reading.marks:
        output = output.edit(_spacing(reading))
    if task.target not in UNSPACED:
        output = faults.with_ending(output, plain, written, sentence.is_part)
    if starts_with_capital(plain):
        output = capitalise(output)
    elif sentence.is_part and task.target != "de":
        output = continue_sentence(output, plain, task.model)
    output = write_case(output, sentence.casing.style, task.target)
    if not written.isascii():
        if "“" in written and "”" in written and output.text.count('"') % 2 == 0:
            quotes = enumerate(_QUOTES.finditer(output.text))
            output = output.edit((*quote.span(), "“”"[number % 2]) for number, quote in quotes)
        if dash := regex.search(r" ?— ?| – ", written):
            output = output.sub(regex.compile(r" ?-- ?| - "), dash[0])
    return output


def _spacing(reading: Reading) -> list[tuple[int, int, str]]:
    """A mark touches a word on the sides where it did in the source, and on no others."""
    text, edits = reading.output.text, {}
    spaced = reading.sentence.passage.task.target not in UNSPACED
    for index, mark in zip(occurrences(text), reading.marks, strict=True):
        before, after = text[max(0, index - 2) : index], text[index + 1 : index + 3]
        if mark.touches_before and before[1:] == " " and before[0].isalnum():
            edits[index - 1] = (index - 1, index, "")
        elif spaced and not mark.touches_before and (before[-1:].isalnum() or before[-1:] == OBJECT):
            edits[index] = (index, index, " ")
        if mark.touches_after and after[:1] == " " and after[1:].isalnum():
            edits[index + 1] = (index + 1, index + 2, "")
        elif spaced and not mark.touches_after and after[:1].isalnum():
            edits[index + 1] = (index + 1, index + 1, " ")
    return list(edits.values())
