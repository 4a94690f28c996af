"""What the search is given and what it returns. No tensors, so text code may import this."""

from dataclasses import dataclass
from typing import Literal

from phraseattn.model.typed import require

MOST_REQUIRED_TOKENS = 60
"""Each is one bit of a 64-bit mask."""


@dataclass(frozen=True)
class Job:
    """One sentence to search."""

    source: tuple[int, ...]
    start: int
    """The decoder's first input."""
    beam_size: int = 5
    length_penalty: float = 1.0
    """Results are ranked by log-probability / length ** length_penalty."""
    max_length: int | None = None
    """In tokens, the end mark included. Twice the source plus 10 if unset; never more than the model's."""
    banned: tuple[int, ...] = ()
    required: tuple[int, ...] = ()
    """Different tokens that every result holds exactly once, in any order."""


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...]
    """Without the end mark. Never empty."""
    log_probability: float
    """Of the tokens and the end mark, among the whole vocabulary whatever was banned."""
    reached_limit: bool = False
    """Whether the length limit ended it, which usually means a loop."""

    @property
    def length(self) -> int:
        return len(self.tokens) + 1

    @property
    def score(self) -> float:
        return self.log_probability / self.length


@dataclass(frozen=True)
class EngineSettings:
    """How much is decoded at once. These fix an engine's memory."""

    beam_size: int = 5
    """The beam size that most requests use, and that gets most of the memory."""
    max_beam_size: int = 16
    batch_sentences: int | None = None
    """Sentences decoded at once; 16 on a CPU and 1024 on a GPU if unset."""
    cache_megabytes: int | None = None
    """A cap on one model's decoding state, which lowers `batch_sentences`; 512 or 8192 if unset."""
    path: Literal["auto", "reference"] = "auto"
    """`auto` takes the fastest path that passes the check at load."""

    def __post_init__(self) -> None:
        for name in ("beam_size", "max_beam_size", "batch_sentences", "cache_megabytes"):
            value = getattr(self, name)
            require(value is None or value >= 1, f"{name} must be at least 1, not {value}.")
        require(self.path in ("auto", "reference"), f"path must be auto or reference, not {self.path!r}.")
