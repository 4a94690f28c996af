"""Which languages a Marian model translates. Its files say so in several ways, none of them required."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.model.importers.vocabularies import TAG
from phraseattn.model.language_codes import is_family, short_code


def tags_by_language(pieces: Iterable[str], chosen: Sequence[str]) -> dict[str, str]:
    """Of `>>vie<<` and `>>vie_Hani<<` the plain one stands for `vi`, unless the other is `chosen`."""
    names = [match[1] for piece in pieces if (match := TAG.fullmatch(piece))]
    preferred = [name.strip("<>") for name in chosen]
    for name in preferred:
        if name not in names:
            raise InputError(f"The model has no tag >>{name}<<; its tags are {', '.join(names) or 'none'}.")
    usual_first = sorted(names, key=lambda name: ("_" in name, not name.endswith(("_Hans", "_Latn")), name))
    tags: dict[str, str] = {}
    for name in (*preferred, *usual_first):
        if language := _language(name):
            tags.setdefault(language, f">>{name}<<")
    return dict(sorted(tags.items()))


def find_directions(
    name: str, tokenizer: Mapping[str, Any], card: str, tags: Mapping[str, str]
) -> list[Direction]:
    named = re.search(r"opus-mt-(?:tc-[a-z]+-(?:big-|base-)?)?([\w+]+)-([\w+]+)$", name)
    sides = []
    for place, side in enumerate(("source", "target"), 1):
        listed = re.search(rf"^\W*{side} language(?:s|\(s\))?\W*:\W*(.+)", card, re.IGNORECASE | re.MULTILINE)
        claims = (tokenizer.get(f"{side}_lang"), listed and listed[1], named and named[place])
        sides.append(next(filter(None, map(_languages, claims)), []))
    sources, targets = sides[0], list(tags) or sides[1]
    if not tags and len(targets) > 1:  # nothing could choose among them
        targets = []
    directions = [Direction(source, target) for source in sources for target in targets if source != target]
    if not directions:
        raise InputError(f"{name} does not say which languages it translates; add, say, --direction en-de.")
    return directions


def _languages(claim: object) -> list[str]:
    """None at all if the claim is a family, such as `mul` or `ROMANCE`, or is no list of codes."""
    names = re.split(r"[\s,+]+", claim.strip()) if isinstance(claim, str) else []
    codes = [code for name in names for code in re.split(r"_(?=[a-z]{2,3}(?:_|$))", name)]
    return list(dict.fromkeys(filter(None, map(_language, codes))))


def _language(name: str) -> str | None:
    match = re.fullmatch(r"([a-z]{2,3})(?:_\w+)?", name)
    return short_code(match[1]) if match and not is_family(match[1]) else None
