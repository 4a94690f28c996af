"""Which language a text is in, by CLD2."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import regex

from phraseattn.inference.languages import detected_code, profile
from phraseattn.inference.mapped import Mapped
from phraseattn.inference.sentences.normalise import normalise

SAMPLE = 6000
"""Characters, taken from all over a long text."""

_NOT_PROSE = regex.compile(r"(?<!\S)[!-~]*?(?:[@_\\=$%#{}<>\d]|://|\w[./]\w)[!-~]*+")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:'\p{L}+)?|[.!?\n]")
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\p{M}' ]")
_WIDESPREAD = frozenset(("en", "vi", "fr", "de", "es", "it", "pt", "nl"))
"""On three or four words, a guess at any other language is more often wrong than right."""


@dataclass(frozen=True)
class Evidence:
    words: str = ""
    language: str | None = None
    clear: bool = False
    shares: dict[str, int] = field(default_factory=dict)
    """The percentage of each language that was found."""
    certain: bool = False
    """Clear beyond the doubt that a hint could raise."""

    @property
    def confidence(self) -> float:
        share = self.shares.get(self.language or "", 0) / 100
        return round(0.5 + share / 2 if self.clear else 0.4 * share, 2)


@dataclass(frozen=True)
class Choice:
    language: str
    guessed: bool = False
    may_be_mixed: bool = False
    """Whether the text is long enough for its sentences to be examined one by one."""


def examine(texts: Iterable[str]) -> Evidence:
    words = _prose(_sample("\n".join(texts)))
    if not words:
        return Evidence()
    reliable = _shares(words)
    shares = reliable or _shares(words, bestEffort=True)
    language, each = next(iter(shares), None), words.split()
    if not reliable or len(words) < 16:
        # Few words are enough where they have letters that only one language uses.
        if profile("vi").recognises(words, 0.4):
            return Evidence(words, "vi", True, {"vi": shares.get("vi", 50)}, certain=True)
        if 2 * len(_OTHER_SCRIPT.findall(words)) > len(words):
            return Evidence(words, language, language is not None, shares)
    clear = bool(reliable) and len(words) >= 16
    return Evidence(
        words,
        language,
        clear or (len(each) >= 3 and language in _WIDESPREAD),
        shares,
        clear and language in _WIDESPREAD,
    )


def choose_languages(found: Sequence[Evidence], sources: Sequence[str], target: str) -> list[Choice]:
    """Each text's language. `sources` are those that can reach the target."""
    served = {detected_code(code): code for code in (*sources, target)}
    clear = [_clear_language(evidence, served, target) for evidence in found]
    weights: Counter[str] = Counter()
    for language, evidence in zip(clear, found, strict=True):
        if language and language in sources:
            weights[language] += len(evidence.words)
    if not weights and len(found) > 1:
        pooled = examine(
            evidence.words for language, evidence in zip(clear, found, strict=True) if not language
        )
        if pooled.clear and pooled.language in served:
            weights[served[pooled.language]] = 1
    rest = weights.most_common(1)[0][0] if weights else target if target in clear else None
    chosen = []
    for language, evidence in zip(clear, found, strict=True):
        guess = served.get(evidence.language or "")
        if language:
            chosen.append(Choice(language, may_be_mixed=len(evidence.words) >= 40))
        elif rest and not (rest == target and guess in sources):
            chosen.append(Choice(rest))
        elif len(sources) == 1:
            chosen.append(Choice(sources[0]))
        else:
            hinted = (code for code in sources if _is_plausible(evidence.words, code))
            fallback = "en" if "en" in sources else sources[0]
            best = guess if guess and guess in sources else next(hinted, fallback)
            chosen.append(Choice(best, guessed=bool(evidence.words)))
    return chosen


def is_foreign(sentence: str, language: str) -> bool:
    evidence = examine([sentence])
    if not evidence.clear or detected_code(language) in evidence.shares:
        return False
    return (evidence.certain or not evidence.words.isascii()) and not _is_plausible(evidence.words, language)


def _clear_language(evidence: Evidence, served: dict[str, str], target: str) -> str | None:
    if not evidence.clear or not evidence.language:
        return None
    for code, share in evidence.shares.items():
        if code in served and served[code] != target and share >= 20:
            return served[code]
    if evidence.certain or served.get(evidence.language, target) != target:
        return served.get(evidence.language, evidence.language)
    # Leaving a text untranslated takes more evidence: a source language gets the benefit of the doubt.
    plausible = (own for code, own in served.items() if own != target and _is_plausible(evidence.words, code))
    return next(plausible, served.get(evidence.language, evidence.language))


def _is_plausible(words: str, language: str) -> bool:
    import pycld2

    try:
        return next(iter(_shares(words, hintLanguage=language, bestEffort=True)), None) == language
    except pycld2.error:  # a language that the detector lacks
        return False


def _shares(words: str, **options: str | bool) -> dict[str, int]:
    import pycld2

    reliable, _, languages = pycld2.detect(words, isPlainText=True, **options)
    if not reliable and not options:
        return {}
    return {
        detected_code(code): share
        for _, code, share, _ in languages
        if code[:2] not in ("un", "xx") and share
    }


def _sample(text: str) -> str:
    if len(text) <= SAMPLE:
        return text
    return "\n".join(text[start : start + SAMPLE // 12] for start in range(0, len(text), len(text) // 12))


def _prose(text: str) -> str:
    """The words, without addresses and code, and without names unless little else is left."""
    text = _NOT_PROSE.sub(" ", normalise(Mapped.of(text)).text)
    words, ordinary, opens = [], [], True
    tokens = _WORD.findall(text)
    for word, following in zip(tokens, [*tokens[1:], ""], strict=False):
        if word[0].isalpha():
            words.append(word)
            if not word.istitle() or (opens and not following.istitle()):
                ordinary.append(word)
        opens = not word[0].isalpha()
    return " ".join(ordinary if 3 * len(ordinary) > len(words) else words)
