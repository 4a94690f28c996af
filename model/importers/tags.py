"""The pieces by which a multilingual model is told its languages."""

from collections.abc import Iterable, Mapping, Sequence

from phraseattn.model.config import Direction
from phraseattn.model.errors import InputError
from phraseattn.model.language_codes import Variety, some

# OPUS-MT's own code for Brazilian Portuguese.
_ALSO = {">>pob<<": "pt-BR"}


def tags_by_code(tags: Iterable[str], chosen: Sequence[str] = ()) -> dict[str, str]:
    """Each language's tag, and each variety's where a language has several.

    Of `>>vie<<` and `>>vie_Hani<<` the plain one stands for `vi`, unless the other is `chosen`.
    """
    varieties = {tag: variety for tag in tags if (variety := Variety.of_tag(tag))}
    preferred = []
    for name in chosen:
        wanted = Variety.of_tag(name) or Variety.parse(name)
        matching = [tag for tag, variety in varieties.items() if variety == wanted]
        if not matching:
            raise InputError(f"The model has no tag {name}; its tags are {some(varieties) or 'none'}.")
        preferred += sorted(matching, key=lambda tag: name not in tag)

    def rank(tag: str) -> tuple[bool, bool, str]:
        language, script, region = variety = varieties[tag]
        return bool(script or region), variety.written_in != Variety(language).written_in, tag

    found: dict[str, str] = {}
    for tag in (*preferred, *sorted(varieties, key=rank)):
        first = found.setdefault(varieties[tag].language, tag)
        if tag != first:
            found.setdefault(str(varieties[first]), first)
            found.setdefault(str(varieties[tag]), tag)
        if tag in _ALSO:
            found[_ALSO[tag]] = tag
    return dict(sorted(found.items()))


def languages_of(tags: Mapping[str, str]) -> list[str]:
    return [code for code in tags if "-" not in code]


def every_direction(sources: Sequence[str], targets: Sequence[str]) -> list[Direction]:
    return [Direction(source, target) for source in sources for target in targets if source != target]


def check_languages(name: str, wanted: Iterable[str], tags: Mapping[str, str], way: str) -> None:
    """`way` is "from" or "into"."""
    if missing := sorted(set(wanted) - tags.keys()):
        raise InputError(
            f"{name} cannot translate {way} {missing[0]}; choose from {some(languages_of(tags))}."
        )
