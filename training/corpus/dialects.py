"""Rows of cells from a delimited file, whose separator and quoting are found by looking at it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from phraseattn.training.corpus.files import error_at, plain_name, read_lines
from phraseattn.training.corpus.languages import language_of, role_of

Row = tuple[int, list[str]]
"""The line on which a row begins, and its cells."""

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar"}
SAMPLE = 1000

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_OPENED = re.compile(r'"(?:[^"]|"")*')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool

    def rows(self, path: Path) -> Iterator[Row]:
        lines = read_lines(path)
        if not self.quoted:
            yield from ((number, line.split(self.separator)) for number, line in enumerate(lines, 1))
            return
        ended = (f"{line.rstrip(' ')}\n" for line in lines)
        reader = csv.reader(ended, delimiter=self.separator, skipinitialspace=True, strict=True)
        start = 1
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            problem = f'its quotes do not match ({error}); quote a cell that holds ", and double that "'
            raise error_at(path, start, problem) from error


def find_dialect(path: Path) -> Dialect:
    lines = list(islice(filter(str.strip, read_lines(path)), SAMPLE))
    if lines and (stated := re.fullmatch(r'"?sep=(.)"?', lines[0])):  # Excel's convention
        return Dialect(stated[1], quoted=True)
    ranks = {separator: _rank(lines, separator) for separator in SEPARATORS}
    is_csv = plain_name(path).suffix.lower() == ".csv"
    if not is_csv and ranks["\t"][1] > 0.5:
        return Dialect("\t", _tabs_are_quoted(path))
    separator = max(ranks, key=lambda separator: ranks[separator])
    has_header, share = ranks[separator]
    if not has_header and share < (0.01 if is_csv else 0.7):  # sentences with a few commas are no table
        separator = "," if is_csv else "\t"
    return Dialect(separator, separator != "\t" or _tabs_are_quoted(path))


def _rank(lines: list[str], separator: str) -> tuple[bool, float]:
    """Whether the separator reveals a header, and the share of rows that it cuts into as many cells."""
    rows = [line.split(separator) for line in lines]
    if separator != "\t":
        with suppress(csv.Error):
            rows = list(csv.reader((f"{line}\n" for line in lines), delimiter=separator))
    has_header = any(
        sum(bool(language_of(cell) or role_of(cell)) for cell in row) >= max(2, len(row) / 2)
        for row in rows[:10]
    )
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # Sentences hold commas and semicolons, but hardly ever tabs, so tabs count however uneven the rows are.
    agreeing = widths.total() if separator == "\t" else max(widths.values(), default=0)
    share = agreeing / max(len(rows), 1)
    return has_header, share


def _tabs_are_quoted(path: Path) -> bool:
    """Spreadsheets quote cells as in CSV; in other TSV files a quote is part of the sentence."""
    seen = set()
    opened: set[str] | None = None  # what the cell now in quotes has run over
    for line in read_lines(path):
        if '"' not in line and opened is None and "bare comma" in seen:
            continue
        for place, cell in enumerate(line.split("\t")):
            if opened is not None:
                opened.add("tab" if place else "line end")
                closes = _QUOTED.fullmatch(f'"{cell}')
                if len(opened) > 1 or not (closes or _OPENED.fullmatch(f'"{cell}')):
                    return False
                if closes:
                    seen.add("needed quotes")
                    opened = None
            elif match := _QUOTED.fullmatch(cell):
                if '""' in match[1]:
                    return True
                seen |= {"quoted", "quoted comma"} if "," in cell else {"quoted"}
            elif _OPENED.fullmatch(cell):
                opened = set()
            elif '"' in cell:
                return False
            elif any(map(str.isalpha, cell)):
                seen |= {"bare", "bare comma"} if "," in cell else {"bare"}
    quotes_all = "quoted" in seen and "bare" not in seen
    quotes_commas = "quoted comma" in seen and "bare comma" not in seen  # as Excel does
    return opened is None and ("needed quotes" in seen or quotes_all or quotes_commas)
