"""The first and last steps for a whole text. Both are pure, so a large text can have them run in another process."""

from collections.abc import Sequence

from phraseattn.inference.results import WARNINGS, Alternative, Notice, Translation, WordLink
from phraseattn.inference.text.alignment import compose
from phraseattn.inference.text.blocks import Block, Document, TranslatedBlock
from phraseattn.inference.text.drafts import Draft
from phraseattn.inference.text.pipeline import Ranked, nth

_QUOTED = 60


def onward(draft: Draft) -> Block:
    """What the second model gets, when going through English."""
    return Block(draft.text, tuple(sorted(target for _, target in draft.landed)))


def through(first: Draft, second: Draft) -> Draft:
    """One draft from the drafts of two models in a row."""
    places = dict(second.landed)
    return Draft(
        second.text,
        [(source, places[middle]) for source, middle in first.landed],
        compose(first.links, second.links),
        first.log_probability + second.log_probability,
        first.tokens + second.tokens,
        first.warnings + second.warnings,
    )


def finish(
    document: Document, translated: Sequence[Ranked], source: str, models: list[str], alignment: bool
) -> Translation:
    ranks = []
    for rank in range(max(map(len, translated), default=1)):
        drafts = [nth(ranked, rank) for ranked in translated]
        blocks = [_translated(block, draft) for block, draft in zip(document.blocks, drafts, strict=True)]
        tokens = sum(draft.tokens for draft in drafts)
        score = sum(draft.log_probability for draft in drafts) / tokens if tokens else None
        ranks.append((document.render(blocks, alignment and rank == 0), score))
    (best, score), *others = ranks
    warnings = _notices([warning for ranked in translated for warning in ranked[0].warnings])
    return Translation(
        best.text,
        source,
        models if score is not None else [],
        score,
        [Alternative(rendered.text, own_score) for rendered, own_score in others],
        [WordLink(*link) for link in sorted(best.alignment)] if alignment else None,
        warnings + [Notice(*warning) for warning in best.warnings],
    )


def _translated(block: Block, draft: Draft) -> TranslatedBlock:
    places = dict(draft.landed)
    return TranslatedBlock(draft.text, tuple(places[span] for span in block.protected), tuple(draft.links))


def _notices(warnings: list[tuple[str, str]]) -> list[Notice]:
    """One for each kind, which quotes the first sentence that it is about."""
    sentences: dict[str, list[str]] = {}
    for code, sentence in warnings:
        sentences.setdefault(code, []).append(sentence)
    notices = []
    for code, (first, *others) in sentences.items():
        quoted = first[:_QUOTED].replace("\ufffc", "…") + "…" * (len(first) > _QUOTED)
        more = f" and {len(others)} more" if others else ""
        notices.append(Notice(code, f"{WARNINGS[code]}: “{quoted}”{more}."))
    return notices
