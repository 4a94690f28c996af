"""Capitals and headings are shown to the model as ordinary text, and their case is put back afterwards."""

import dataclasses
from dataclasses import dataclass
from enum import Enum

import regex

from phraseattn.inference.mapped import Mapped
from phraseattn.inference.segments import Span
from phraseattn.inference.sentences.sentence_model import SentenceModel, is_common

_WORD = regex.compile(r"\p{L}+(?:'\p{L}+)?")
_INNER_CAPITAL = regex.compile(r"\p{L}\p{Lu}")
_NAME = regex.compile(r"\b[A-Za-z]+[A-Z][A-Za-z]*\b")
_LONG_LOWER_WORD = regex.compile(r"(?<![\w'-])\p{Ll}{5}")
_FIRST_LETTER = regex.compile(r"""^["'(\[¿¡]*\K\p{L}""")
_MINOR = regex.compile("a|an|and|as|at|but|by|for|from|in|into|nor|of|on|or|per|the|to|up|via|vs|with")
"""English words that a heading leaves in lower case."""
_STRESSED = regex.compile(
    "(?i)not|no|do|don't|all|any|and|or|but|the|you|are|is|was|can|now|new|off|on|out|yes|too|so|my|me|we|be"
    "|big|bad|hot|top|end|one|for|did|had|has|why|how|may|our|own|try|use|get|go"
)
"""Short English words whose capitals are stress. Others of this length, such as US and WHO, are acronyms."""


class Style(Enum):
    ORDINARY = 0
    CAPITALS = 1
    TITLE = 2


@dataclass(frozen=True, slots=True)
class Casing:
    style: Style = Style.ORDINARY
    stressed: tuple[Span, ...] = ()
    """Words in capitals within ordinary text, as offsets in the block."""
    acronyms: tuple[Span, ...] = ()
    """Rare ones, and names such as `iPhone`, which the model must copy; as offsets in the sentence."""


_ORDINARY = Casing()
_Change = tuple[regex.Match[str], str]


def read_case(
    sentence: Mapped, model: SentenceModel, language: str, may_be_heading: bool
) -> tuple[Mapped, Casing]:
    """The sentence in ordinary case and of the same length, and how it was written."""
    text = sentence.text
    changes, casing = _capitals(sentence, model) if _INNER_CAPITAL.search(text) else ([], _ORDINARY)
    if may_be_heading and casing.style is Style.ORDINARY and not _LONG_LOWER_WORD.search(text):
        lowered = _heading(text, model, language)
        changes = sorted(changes + lowered, key=lambda change: change[0].start())
        if any(not _is_minor(new, language) for _, new in lowered):
            casing = dataclasses.replace(casing, style=Style.TITLE)
    if changes:
        sentence = sentence.edit(
            (word.start(), word.end(), new) for word, new in changes if len(new) == len(word[0])
        )
        sentence = capitalise(sentence) if text.lstrip("\"'([")[:1].isupper() else sentence
    if (
        language != "vi"
        and not text.isascii()
        and (unknown := {c for c in set(sentence.text) if c.isupper() and not model.knows(c)})
    ):
        sentence = sentence.edit(
            (i, i + 1, c.lower()[0]) for i, c in enumerate(sentence.text) if c in unknown
        )
    return sentence, casing


def write_case(output: Mapped, style: Style, language: str) -> Mapped:
    if style is Style.CAPITALS:
        return output.sub(_WORD, str.upper)
    if style is Style.TITLE:
        return output.sub(
            _WORD, lambda word: word if _is_minor(word, language) else word[0].upper() + word[1:]
        )
    return output


def starts_with_capital(text: str) -> bool:
    first = _FIRST_LETTER.match(text)
    return bool(first and first[0].isupper())


def capitalise(text: Mapped) -> Mapped:
    return text if text.text[:1].isupper() else text.sub(_FIRST_LETTER, str.upper)


def continue_sentence(output: Mapped, source: str, model: SentenceModel) -> Mapped:
    """Without the capital that a model gives to a part that began in mid-sentence."""
    word = _WORD.match(output.text)
    if not word or not word[0].istitle() or word[0] in source or word[0].partition("'")[0] == "I":
        return output
    following = output.text[word.end() + 1 : word.end() + 2]
    return output if following.isupper() and following != "I" else output.sub(_FIRST_LETTER, str.lower)


def _capitals(sentence: Mapped, model: SentenceModel) -> tuple[list[_Change], Casing]:
    text = sentence.text
    words = list(_WORD.finditer(text))
    if text.isupper() and any(_is_stressed(word[0], model, len(words) > 1) for word in words):
        return [(word, _usual_form(word[0], model)) for word in words], Casing(Style.CAPITALS)
    stressed = _stressed(words, text, model)
    taken = {word.start() for word in stressed}
    names = [word for word in _NAME.finditer(text) if word.start() not in taken]
    casing = Casing(
        Style.CAPITALS if text.isupper() else Style.ORDINARY,
        tuple(sentence.origin(*word.span()) for word in stressed),
        tuple(word.span() for word in names if _must_be_copied(word[0], model)),
    )
    return [(word, _usual_form(word[0], model)) for word in stressed], casing


def _is_minor(word: str, language: str) -> bool:
    return language == "en" and _MINOR.fullmatch(word) is not None


def _usual_form(word: str, model: SentenceModel) -> str:
    """The spelling that the model knows best: `PARIS` is `Paris`, and `DNA` stays."""
    if word.partition("'")[0] == "I":
        return word.capitalize()
    return min((word.lower(), word.capitalize(), word), key=model.count)


def _is_stressed(word: str, model: SentenceModel, among_capitals: bool = False) -> bool:
    if len(word) < 2 or not word.isupper():
        return False
    if len(word) < 4 and word.isascii() and not among_capitals:
        return bool(_STRESSED.fullmatch(word))
    known = is_common(word.partition("'")[0], model) or model.count(word.capitalize()) == 1
    return bool(_STRESSED.fullmatch(word)) or (
        (known or 3 * model.count(word.lower()) <= len(word) + 1) and model.count(word) > 1
    )


def _stressed(words: list[regex.Match[str]], text: str, model: SentenceModel) -> list[regex.Match[str]]:
    """Words in capitals that are no acronyms. In a run of capitals, one such word speaks for all."""
    runs: list[list[regex.Match[str]]] = []
    for word in words:
        if word[0].isupper():
            if not runs or text[runs[-1][-1].end() : word.start()] != " ":
                runs.append([])
            runs[-1].append(word)
    return [
        word
        for run in runs
        if any(_is_stressed(word[0], model) for word in run)
        for word in run
        if _is_stressed(word[0], model, among_capitals=True) or (word[0] == "A" and word is not run[-1])
    ]


def _must_be_copied(word: str, model: SentenceModel) -> bool:
    """A name such as `iPhone`, or an acronym that is too rare for the model to know its translation."""
    if word.removesuffix("s").isupper():
        return len(word) > 2 and word.isupper() and word != "USA" and model.count(word) > 1
    return regex.search("[a-z][A-Z]", word) is not None


def _heading(text: str, model: SentenceModel, language: str) -> list[_Change]:
    """For a line in title case, the words to show in lower case. Names keep their capital."""
    words = list(_WORD.finditer(text))
    if (
        language == "de"
        or len(words) < 2
        or any(word[0].islower() and not _is_minor(word[0], language) for word in words)
    ):
        return []

    def gain(word: str) -> int:
        return model.count(word) - model.count(word.lower())

    lowered = []
    for word, following in zip(words[1:], [*words[2:], None], strict=True):
        if word[0][1:] != word[0][1:].lower() or word[0].islower() or word[0].partition("'")[0] == "I":
            continue
        if _is_minor(word[0].lower(), language) and text[word.start() - 2] == ":":
            continue
        before_name = following is not None and following[0].istitle() and gain(following[0]) < 0
        if (
            _is_minor(word[0].lower(), language)
            or gain(word[0]) > 0
            or (gain(word[0]) == 0 and not before_name and is_common(word[0], model))
        ):
            lowered.append((word, word[0].lower()))
    return lowered
