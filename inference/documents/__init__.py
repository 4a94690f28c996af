"""The document formats. Each has a module here, imported on first use, with a function `parse`."""

import importlib
from dataclasses import dataclass

from phraseattn.inference.segments import Document
from phraseattn.model.errors import InputError

FORMATS = ("text", "html", "markdown", "srt", "vtt", "po", "json")
WORD_PART = "word-part"
"""The format of the XML files inside a DOCX archive."""
MAX_NESTING = 256

_MODULES = {
    "text": "plain",
    "html": "html",
    "markdown": "markdown",
    "srt": "subtitles",
    "vtt": "subtitles",
    "po": "gettext",
    "json": "catalogue",
    WORD_PART: "word",
}


class LimitError(InputError):
    """A document that is nested more deeply, or unpacks to more, than is allowed."""


@dataclass(frozen=True)
class Options:
    format: str
    target: str
    """The language code that decides the plural forms of a catalogue."""
    max_nesting: int

    def check_nesting(self, depth: int) -> None:
        if depth > self.max_nesting:
            raise LimitError(
                f"The markup is nested more than {self.max_nesting} levels deep: "
                "flatten it or raise the nesting limit."
            )


def parse(text: str, format: str, target: str, max_nesting: int = MAX_NESTING) -> Document:
    if format not in _MODULES:
        raise InputError(f"There is no format {format!r}: choose one of {', '.join(FORMATS)}.")
    module = importlib.import_module(f"{__name__}.{_MODULES[format]}")
    return module.parse(text, Options(format, target, max_nesting))
