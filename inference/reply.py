"""From a document and its segments' drafts to what the caller gets."""

from collections.abc import Sequence

from phraseattn.inference.languages import language_name
from phraseattn.inference.languages.detection import Choice
from phraseattn.inference.options import Options
from phraseattn.inference.results import WARNINGS, Alternative, Notice, Translation, WordLink
from phraseattn.inference.routing import Route
from phraseattn.inference.segments import OBJECT, Document, Excerpt, Segment, TranslatedSegment
from phraseattn.inference.sentences.drafts import Draft, Ranked, nth

_QUOTED_CHARACTERS = 60


def translated(
    document: Document, segments: Sequence[Ranked], choice: Choice, route: Route, options: Options
) -> Translation:
    alignment, ranks = options.alignment, []
    for rank in range(max(map(len, segments), default=1)):
        drafts = [nth(ranked, rank) for ranked in segments]
        written = [
            _translated(segment, draft) for segment, draft in zip(document.segments, drafts, strict=True)
        ]
        tokens = sum(draft.tokens for draft in drafts)
        score = sum(draft.log_probability for draft in drafts) / tokens if tokens else None
        ranks.append((document.render(written, alignment and rank == 0), score))
    (best, score), *others = ranks
    warnings = [_about_language("language_guessed", choice.language)] if choice.guessed else []
    if route[-1].other_script and score is not None:
        message = WARNINGS["other_script"].format(script=route[-1].other_script, target=options.target)
        warnings.append(Notice("other_script", message + "."))
    warnings += _about_sentences([warning for ranked in segments for warning in ranked[0].warnings])
    return Translation(
        best.text,
        choice.language,
        [leg.model for leg in route] if score is not None else [],
        score,
        [Alternative(rendered.text, own_score) for rendered, own_score in others],
        [WordLink(*link) for link in sorted(best.alignment)] if alignment else None,
        warnings + [Notice(*warning) for warning in best.warnings],
    )


def unchanged(text: str, choice: Choice, options: Options) -> Translation:
    target, alignment = options.target_language, options.alignment
    code = "same_language" if choice.language == target else "unsupported_language"
    warnings = [_about_language(code, choice.language, target)] if any(map(str.isalpha, text)) else []
    return Translation(text, choice.language, [], None, [], [] if alignment else None, warnings)


def by_segment(
    excerpt: Excerpt, segments: Sequence[Ranked], choice: Choice, route: Route, options: Options
) -> list[tuple[TranslatedSegment, Translation]]:
    """Each segment with its own score and warnings. Without a route, they stay as they are."""
    if not route:
        return [
            (TranslatedSegment(one.text, one.protected), unchanged(one.text, choice, options))
            for one in excerpt.segments
        ]
    return [
        (_translated(one, ranked[0]), translated(Excerpt([one]), [ranked], choice, route, options))
        for one, ranked in zip(excerpt.segments, segments, strict=True)
    ]


def _translated(segment: Segment, draft: Draft) -> TranslatedSegment:
    places = dict(draft.landed)
    return TranslatedSegment(
        draft.text, tuple(places[span] for span in segment.protected), tuple(draft.links)
    )


def _about_language(code: str, language: str, target: str = "") -> Notice:
    return Notice(
        code, WARNINGS[code].format(language=language_name(language), target=language_name(target)) + "."
    )


def _about_sentences(warnings: list[tuple[str, str]]) -> list[Notice]:
    """One for each kind, which quotes the first sentence that it is about."""
    sentences: dict[str, list[str]] = {}
    for code, sentence in warnings:
        sentences.setdefault(code, []).append(sentence)
    notices = []
    for code, (first, *others) in sentences.items():
        quoted = first[:_QUOTED_CHARACTERS].replace(OBJECT, "…") + "…" * (len(first) > _QUOTED_CHARACTERS)
        more = f" and {len(others)} more" if others else ""
        notices.append(Notice(code, f"{WARNINGS[code]}: “{quoted}”{more}."))
    return notices
