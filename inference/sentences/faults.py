"""What models invent: loops, stage directions, and punctuation that the source did not have."""

import itertools
import re

import regex

from phraseattn.inference.mapped import Edit, Mapped
from phraseattn.inference.segments import OBJECT

_TOKEN = regex.compile(r"\w+")
_STUTTER = regex.compile(r"([^\d\s\ufffc]{1,6}?|[^\w\ufffc]{2,3}?)\1{5,}")
_ASIDE = regex.compile(r" *(?:\([^()\d\ufffc]{1,40}(?:\)|$)|\[[^\[\]\d\ufffc]{1,40}(?:\]|$))")
_DIRECTION = regex.compile(
    r"(?i)applau|laugh|music|cheer|video|audience|vỗ tay|cười|nhạc"
    r"|khán giả|hoan hô|rires|beifall|gelächter|lachen"
)
_NOTES = regex.compile(r" *[♪♫]+")
_ITEM_END = regex.compile(r"[,;.!?] |[，、。]")
_SYLLABIC = re.compile(r"[\u2e80-\ud7af]")
_ENTITY = re.compile(r"& ?(?:amp ?; ?)*(?:amp|quot|apos|lt|gt|# ?\d+) ?;")
_LONGEST_PHRASE = 8
_LONGEST_LABEL = 8
"""In words. A longer text with a capital is a sentence, and may gain a full stop."""


def without_loops(output: Mapped, source: str) -> Mapped:
    """Cuts what is repeated more often than in the source. If nothing is, returns `output` itself."""
    words = output.text.lower().split()
    if len(set(itertools.pairwise(words))) < len(words) - 2 and (runs := _runs(output.text)):
        allowed = max((len(ends) for ends in _runs(source)), default=0)
        cuts = [(ends[max(1, allowed) - 1], ends[-1], "") for ends in runs if len(ends) > max(3, allowed + 1)]
        output = output.edit(cut for cut in cuts if OBJECT not in output.text[cut[0] : cut[1]])
    is_suspect = len(output.text) > 2 * len(source) or max(map(len, words), default=0) > 14
    if is_suspect:
        stutters = [found for found in _STUTTER.finditer(output.text) if 3 * found[1] not in source]
        output = output.edit((found.end(1), found.end(), "") for found in stutters)
    return output


def without_directions(output: Mapped, source: str) -> Mapped:
    """Talks end in "(Applause)", so their models add it. Returns `output` itself if nothing was added."""
    if ("♪" in output.text or "♫" in output.text) and not _NOTES.search(source):
        output = output.sub(_NOTES, "")
    if "(" not in output.text and "[" not in output.text:
        return output
    asides = list(_ASIDE.finditer(output.text))
    spare = sum(output.text.count(mark) - source.count(mark) for mark in "([")
    cuts: list[Edit] = []
    for aside in reversed(asides):
        stands_alone = regex.search(r"(?r)(?:^|[.!?])$", output.text[: aside.start()])
        if (
            len(cuts) < spare
            and not _DIRECTION.search(source)
            and (stands_alone or _DIRECTION.search(aside[0]))
        ):
            cuts.append((aside.start(), aside.end(), ""))
    return output.edit(reversed(cuts))


def with_ending(output: Mapped, source: str, written: str, is_part: bool) -> Mapped:
    """A label gains no full stop, and an ending such as `…`, `:` or `?!` is kept as it was `written`."""
    wanted, found = (text[len(text.rstrip(".!?:;,")) :] for text in (source, output.text))
    if wanted == found and written.endswith(wanted):
        return output
    if not wanted and not is_part and source[0].isupper() and source.count(" ") >= _LONGEST_LABEL:
        return output
    if not wanted and not (source[-1].isalnum() or source[-1] == OBJECT):
        return output
    if not found and not (output.text[-1].isalnum() or output.text[-1] == OBJECT):
        return output
    if (found == "?" and wanted in ("", ".") and not is_part) or (
        not wanted and regex.search(r"\.\w\.$", output.text)
    ):
        return output
    ending = "…" if wanted == "..." and written.endswith("…") else wanted
    kept = output.text.removesuffix(found)
    return output.edit([(len(kept if ending else kept.rstrip()), len(output.text), ending)])


def without_entities(output: Mapped) -> Mapped:
    """A model that was trained on badly unescaped text writes `& amp;`. The source's own are protected."""
    if "&" not in output.text:
        return output
    return output.sub(
        _ENTITY, lambda found: '"' if "quot" in found else "&" if found.rstrip(" ;").endswith("amp") else ""
    )


def is_too_short(output: str, source: str) -> bool:
    """Models skip the items of a long list, and the sentences of a long quotation."""
    if source.count(",") >= 5 or source.count(". ") >= 2:
        items = [len(_ITEM_END.findall(text)) for text in (source, output)]
        if items[1] < items[0] - max(1, items[0] // 5):
            return True
    return _size(source) >= 40 and _size(output) < 0.5 * _size(source)


def is_too_long(output: str, source: str) -> bool:
    return _size(output) > 2.5 * _size(source) + 20


def _size(text: str) -> int:
    """Characters, with those that write a whole syllable counted as three."""
    return len(text) if text.isascii() else len(text) + 2 * len(_SYLLABIC.findall(text))


def _runs(text: str) -> list[list[int]]:
    """For each phrase that comes three or more times in a row, where each time ends."""
    tokens = list(_TOKEN.finditer(text))
    words = [token[0].lower() for token in tokens]
    runs, start = [], 0
    while start < len(words):
        for size in range(1, min(_LONGEST_PHRASE, (len(words) - start) // 3) + 1):
            end = start + size
            while words[end] == words[start] and words[end : end + size] == words[start : start + size]:
                end += size
                if end == len(words):
                    break
            if end - start >= 3 * size:
                runs.append([tokens[index - 1].end() for index in range(start + size, end + 1, size)])
                start = end - 1
                break
        start += 1
    return runs
