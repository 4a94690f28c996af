"""A glossary as people keep one: a JSON object, or two columns saved by an editor or a spreadsheet."""

import csv
import io
import json

from phraseattn.inference.languages import language_code, language_name
from phraseattn.model.encoding import decode
from phraseattn.model.errors import InputError

_NOT_TERMS = ("# ", "sep=")


def read_glossary(content: bytes, name: str, source: str | None, target: str) -> dict[str, str]:
    """`target` is the language whose column, where a header names it, holds the translations."""
    try:
        text = decode(content)
    except InputError:
        raise InputError(f"The glossary {name} is not in UTF-8 or UTF-16: save it in one of them.") from None
    if text.lstrip().startswith(("{", "[")):
        return _from_json(text, name)
    return _from_columns(text, name, language_code(target))


def _from_json(text: str, name: str) -> dict[str, str]:
    try:
        terms = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The glossary {name} is not valid JSON ({error}): correct it.") from None
    if not isinstance(terms, dict) or not all(isinstance(term, str) for term in terms.values()):
        raise InputError(f'The glossary {name} must be one object, as in {{"source term": "target term"}}.')
    return terms


def _from_columns(text: str, name: str, target: str) -> dict[str, str]:
    lines = [line for line in text.splitlines() if not line.startswith(_NOT_TERMS)]
    delimiter = max("\t;,", key=lambda delimiter: sum(delimiter in line for line in lines))
    rows = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    terms: dict[str, str] = {}
    columns = None
    try:
        for row in rows:
            cells = [cell.strip() for cell in row]
            if not any(cells) or cells[0].startswith(_NOT_TERMS):
                continue
            if not terms and not columns and (columns := _named_columns(cells, target)):
                continue
            chosen = [cell for at in columns or range(len(cells)) for cell in cells[at : at + 1] if cell]
            if len(chosen) != 2:
                raise csv.Error
            terms[chosen[0]] = chosen[1]
    except csv.Error:
        raise InputError(
            f"Line {rows.line_num} of the glossary {name} is not a term and its translation: "
            "give two columns, or name two of them source and target in the first row."
        ) from None
    return terms


def _named_columns(cells: list[str], target: str) -> tuple[int, int] | None:
    """Where the term and its translation stand, if this row is a header."""
    names = [cell.lower().removesuffix(" term") for cell in cells]
    targets = ("target", "translation", target, language_name(target).lower())
    translation = next((at for at, name in enumerate(names) if name in targets), None)
    if translation is None:
        return None
    term = next((at for at, name in enumerate(names) if name in ("source", "term")), None)
    if term is None and len(names) == 2 and names[translation] in targets[2:]:  # as in `vi,en`
        term = 1 - translation
    return None if term is None else (term, translation)
