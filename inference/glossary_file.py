"""A glossary as people keep one: a JSON object, or two columns saved by an editor or a spreadsheet."""

import csv
import io
import json
from pathlib import Path

from phraseattn.inference.text.formats.encodings import decode_stream
from phraseattn.model.errors import InputError

_HEADINGS = ("source", "term", "source term", "english", "vietnamese", "en", "vi")
_TARGET_HEADINGS = ("target", "translation", "target term", "english", "vietnamese", "en", "vi")


def read_glossary(path: Path) -> dict[str, str]:
    try:
        text = "".join(decode_stream([path.read_bytes()], None))
    except InputError:
        raise InputError(f"The glossary {path} is not in UTF-8 or UTF-16: save it in one of them.") from None
    return _from_json(text, path) if text.lstrip().startswith(("{", "[")) else _from_columns(text, path)


def _from_json(text: str, path: Path) -> dict[str, str]:
    try:
        terms = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The glossary {path} is not valid JSON ({error}): correct it.") from None
    if not isinstance(terms, dict) or not all(isinstance(term, str) for term in terms.values()):
        raise InputError(f'The glossary {path} must be one object, as in {{"source term": "target term"}}.')
    return terms


def _from_columns(text: str, path: Path) -> dict[str, str]:
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith(("# ", "sep="))]
    delimiter = max("\t;,", key=lambda delimiter: sum(delimiter in line for line in lines))
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    terms: dict[str, str] = {}
    try:
        for row in rows:
            cells = [cell.strip() for cell in row if cell.strip()]
            if not cells or cells[0].startswith(("# ", "sep=")):
                continue
            if len(cells) != 2:
                raise csv.Error
            if terms or cells[0].lower() not in _HEADINGS or cells[1].lower() not in _TARGET_HEADINGS:
                terms[cells[0]] = cells[1]
    except csv.Error:
        raise InputError(
            f"Line {rows.line_num} of the glossary {path} does not have two columns: "
            "give a term and its translation, with a tab, a semicolon or a comma between them."
        ) from None
    return terms
