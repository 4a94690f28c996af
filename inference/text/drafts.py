"""A translated stretch of a block, with all that is known about it. Drafts join into longer ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from phraseattn.inference.text.blocks import Link, Span


@dataclass(slots=True)
class Draft:
    text: str
    landed: list[Link] = field(default_factory=list)
    """Each protected span of the block, and where it is in `text`."""
    links: list[Link] = field(default_factory=list)
    """Words of the block, and words of `text`."""
    log_probability: float = 0.0
    tokens: int = 0
    warnings: list[tuple[str, str]] = field(default_factory=list)
    """Each a code, and the sentence that it is about."""


def join(drafts: Iterable[Draft]) -> Draft:
    whole, texts, length = Draft(""), [], 0
    for draft in drafts:
        texts.append(draft.text)
        if draft.landed or draft.links:
            whole.landed += [(source, _shift(target, length)) for source, target in draft.landed]
            whole.links += [(source, _shift(target, length)) for source, target in draft.links]
        whole.log_probability += draft.log_probability
        whole.tokens += draft.tokens
        whole.warnings += draft.warnings
        length += len(draft.text)
    whole.text = "".join(texts)
    return whole


def _shift(span: Span, by: int) -> Span:
    return span[0] + by, span[1] + by
