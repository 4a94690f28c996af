"""From a checked reading to a draft: the source's case and typography, and its protected text put back."""

import bisect
import functools

import regex

from phraseattn.inference.languages import UNSPACED
from phraseattn.inference.mapped import Mapped
from phraseattn.inference.segments import OBJECT, Link, Span
from phraseattn.inference.sentences import faults
from phraseattn.inference.sentences.alignment import link_words
from phraseattn.inference.sentences.attachments import place
from phraseattn.inference.sentences.casing import (
    Style,
    capitalise,
    continue_sentence,
    starts_with_capital,
    write_case,
)
from phraseattn.inference.sentences.drafts import Draft, join
from phraseattn.inference.sentences.glossary import Term
from phraseattn.inference.sentences.passage import capitalised, occurrences
from phraseattn.inference.sentences.reading import Reading
from phraseattn.inference.sentences.sentence import Sentence
from phraseattn.inference.sentences.sentence_model import TokenAlignment

_PERCENT = regex.compile(r"(?<=\d) percent\b")
_PARTED = regex.compile(r"\b\p{L}{1,40}(?: ' ?|' )\p{L}+")
_PARTED_DECADE = regex.compile(r"(?<=\s') (?=\d0s\b)")
_QUOTES = regex.compile('"')


def needs_alignment(sentence: Sentence) -> bool:
    return bool(sentence.casing.stressed or sentence.attachments) or sentence.passage.needs_words(
        sentence.plain.extent
    )


def write(reading: Reading, alignment: TokenAlignment | None) -> Draft:
    sentence, passage = reading.sentence, reading.sentence.passage
    output = _polish(reading)
    links = link_words(sentence, output, alignment) if alignment else []
    text = _stress(output.text, links, sentence.casing.stressed)
    copies = [(mark.span, (at, at + 1)) for mark, at in zip(reading.marks, occurrences(text), strict=True)]
    if sentence.attachments:
        places = place(sentence.attachments, links + copies, text)
        copies += zip((attachment.span for attachment in sentence.attachments), places, strict=True)
    draft = _with_copies(text, links, copies, sentence) if copies else Draft(text, links=links)
    if passage.block.marked and not passage.needs_words(sentence.plain.extent):
        draft.links = [(sentence.plain.extent, (0, len(draft.text)))]
    draft.log_probability += reading.candidate.log_probability
    draft.tokens += len(reading.candidate.tokens) + 1
    draft.warnings += [(code, sentence.written) for code in reading.warnings]
    return draft


def _with_copies(text: str, links: list[Link], copies: list[Link], sentence: Sentence) -> Draft:
    """Each copy is a stretch of the block, and the stretch of `text` that it replaces."""
    links = sorted(links, key=lambda link: link[1])

    def words(start: int, end: int) -> Draft:
        first, last = (bisect.bisect_left(links, at, key=lambda link: link[1][0]) for at in (start, end))
        own = [(source, (a - start, b - start)) for source, (a, b) in links[first:last]]
        return Draft(text[start:end], links=own)

    drafts: list[Draft] = []
    done = 0
    for source, (start, end) in sorted(copies, key=lambda copy: copy[1]):
        case = functools.partial(_term_in_case, sentence, start == 0)
        drafts += words(done, start), sentence.passage.copy(*source, case)
        done = end
    return join([*drafts, words(done, len(text))])


def _term_in_case(sentence: Sentence, opens: bool, term: Term) -> str:
    if sentence.casing.style is Style.CAPITALS and term.source != term.target:
        return term.target.upper()
    return capitalised(term) if opens and starts_with_capital(sentence.written) else term.target


def _stress(text: str, links: list[Link], stressed: tuple[Span, ...]) -> str:
    """Capitals for the translations of words that had them."""
    for source, (start, end) in links:
        upper = text[start:end].upper()
        if len(upper) == end - start and any(a < source[1] and source[0] < b for a, b in stressed):
            text = text[:start] + upper + text[end:]
    return text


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
    if sentence.casing.style is not Style.TITLE or task.keeps_title_case:
        output = write_case(output, sentence.casing.style, task.target)
    if "'" in output.text:  # tokenised training text teaches a model to write O 'Brien and the ' 80s
        output = output.sub(_PARTED_DECADE, "")
        output = output.sub(
            _PARTED, lambda word: whole if (whole := word.replace(" ", "")) in plain else word
        )
    if "%" in plain and task.target != "en":
        output = output.sub(_PERCENT, "%")
    if not written.isascii():
        if "“" in written and "”" in written and output.text.count('"') % 2 == 0:
            quotes = enumerate(_QUOTES.finditer(output.text))
            output = output.edit((quote.start(), quote.end(), "“”"[number % 2]) for number, quote in quotes)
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
