"""TSV and CSV."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

from phraseattn.model.config import Direction
from phraseattn.training.corpus.columns import sentence_columns
from phraseattn.training.corpus.contents import Contents, Pair
from phraseattn.training.corpus.dialects import SAMPLE, SEPARATORS, Dialect, Row, find_dialect
from phraseattn.training.corpus.files import error_at
from phraseattn.training.corpus.languages import Wanted

_MOST_TITLE_ROWS = 10


@dataclass(frozen=True)
class _Table:
    path: Path
    dialect: Dialect
    first_line: int
    width: int
    places: Mapping[str, int]
    header: list[str] | None

    def read(self, direction: Direction) -> Iterator[Pair]:
        source, target = self.places[direction.source], self.places[direction.target]
        needed = max(source, target) + 1
        short: Row | None = None
        for line, cells in dropwhile(lambda row: row[0] < self.first_line, self.dialect.rows(self.path)):
            if len(cells) < needed and (not _filled(cells) or cells[0].startswith("#")):
                continue
            if len(cells) < needed:
                short = short or (line, cells)  # an error, unless no row follows and so it is a footer
                yield "", ""
            elif short and _filled(cells):
                raise self._uneven(short, "fill in what is missing, or join a sentence broken over two lines")
            elif len(cells) > self.width and _filled(cells[self.width :]):
                raise self._uneven((line, cells), "name all columns in a header, or quote its cells")
            elif cells != self.header:  # files that were joined repeat it
                yield cells[source], cells[target]

    def _uneven(self, row: Row, remedy: str) -> Exception:
        line, cells = row
        separator = SEPARATORS.get(self.dialect.separator, "separator")
        problem = f"cut at each {separator}, it has {len(cells)} column(s) where the table has {self.width}"
        return error_at(self.path, line, f"{problem}; {remedy}")


def open_table(path: Path, wanted: Wanted) -> Contents:
    dialect = find_dialect(path)
    sample = list(islice((row for row in dialect.rows(path) if _filled(row[1])), SAMPLE))
    table = _with_header(path, dialect, sample, wanted) or _without_header(path, dialect, sample, wanted)
    return Contents(table.places, table.read, "TSV" if dialect.separator == "\t" else "CSV")


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _with_header(path: Path, dialect: Dialect, sample: list[Row], wanted: Wanted) -> _Table | None:
    full_rows = 0
    for index, (line, cells) in enumerate(sample[:_MOST_TITLE_ROWS]):
        places = wanted.labelled(path, cells)
        following = (row for _, row in sample[index + 1 : index + 2] if row != cells)
        if places and any(wanted.labelled(path, row) == places for row in following):
            return None  # these are columns of language codes
        # Further down, only our own languages make a header: a word list may well hold "No" and "It".
        if places and (not full_rows or wanted.among(places)):
            return _Table(path, dialect, line, len(cells), places, cells)
        full_rows += _filled(cells) > 1
    return None


def _without_header(path: Path, dialect: Dialect, sample: list[Row], wanted: Wanted) -> _Table:
    rows = [(line, cells) for line, cells in sample if _filled(cells) > 1]
    if not rows:
        problem = "there is no pair here; put a sentence and its translation on each line, with a tab between"
        raise error_at(path, sample[0][0] if sample else 1, problem)
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    usual = [cells for _, cells in rows if len(cells) == width]
    columns = sentence_columns(usual, named=wanted.named_by(path) is not None)
    stated = wanted.labelled(path, usual[-1])  # as in Tatoeba's "7, eng, Hello., vie, Chào."
    order = Direction(*stated) if len(stated) == 2 and width >= 4 else wanted.order_in(path)
    if columns is None:
        problem = f"over two columns hold text; add a header row that marks {order[0]} and {order[1]}"
        raise error_at(path, rows[0][0], problem)
    first_line = next(line for line, cells in rows if len(cells) > max(columns))
    return _Table(path, dialect, first_line, width, dict(zip(order, columns, strict=True)), None)
