"""A model as the text stage sees it: strings in, strings out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy


@dataclass(frozen=True, slots=True)
class Candidate:
    text: str
    log_probability: float
    tokens: tuple[int, ...]
    """Without the end mark."""
    reached_limit: bool = False

    @property
    def score(self) -> float:
        return self.log_probability / (len(self.tokens) + 1)


@dataclass(frozen=True, slots=True)
class TokenAlignment:
    source_offsets: Sequence[int]
    """Where in its text each token begins; -1 for a token that is not in the text."""
    target_offsets: Sequence[int]
    weights: numpy.ndarray  # [target tokens, source tokens]


class SentenceModel(Protocol):
    readable: set[str]
    """The characters that the text stage has so far found fit to show this model."""

    @property
    def placeholders(self) -> Sequence[str]:
        """The marks that the search can be made to write exactly once. There may be none."""

    @property
    def max_tokens(self) -> int:
        """The most that `count` may give for a text that is searched."""

    def knows(self, character: str) -> bool: ...

    def count(self, text: str) -> int:
        """The tokens of a source text, without tags and the end mark."""

    def search(self, texts: Sequence[str], widest: bool = False) -> Callable[[], list[Iterable[Candidate]]]:
        """Starts the work, and returns a function that waits for each text's candidates, best first.

        `widest` takes the widest beam that the engine has, in place of the request's.
        """

    def align(self, pairs: Sequence[tuple[str, Candidate]]) -> list[TokenAlignment]: ...


def is_common(word: str, model: SentenceModel) -> bool:
    """Whether this is an everyday word rather than a name or an acronym, judged by the model's pieces."""
    return model.count(word.lower()) <= 1 + len(word) // 6
