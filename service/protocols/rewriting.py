"""DeepL's option on line ends, honoured by joining a text's lines and breaking them again."""

import bisect
import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass
class Rewritten:
    """A text that needed no rewriting."""

    text: str

    def restore(self, translation: str) -> str:
        return translation


def rewrite(texts: Sequence[str], joins_lines: bool) -> list[Rewritten]:
    return [_JoinedLines(text) if joins_lines else Rewritten(text) for text in texts]


class _JoinedLines(Rewritten):
    """A single line end is read as a space, and comes back as far into the translation as it stood."""

    def __init__(self, text: str) -> None:
        self._breaks: dict[int, list[tuple[int, str]]] = {}
        """For a line of the joined text: the place and the spelling of each line end that it had."""
        parts, line, column = re.split(r"(\s+)", text), 0, 0
        for index, part in enumerate(parts):
            if part.count("\n") == 1 and parts[index - 1] and parts[index + 1]:
                self._breaks.setdefault(line, []).append((column, part))
                part = parts[index] = " "
            line += part.count("\n")
            column = len(part.rpartition("\n")[2]) if "\n" in part else column + len(part)
        self.text = "".join(parts)

    def restore(self, translation: str) -> str:
        lines = translation.split("\n")
        for index, (source, line) in enumerate(zip(self.text.split("\n"), lines, strict=False)):
            if index in self._breaks:
                lines[index] = _broken(line, self._breaks[index], len(line) / len(source))
        return "\n".join(lines)


def _broken(line: str, breaks: Sequence[tuple[int, str]], scale: float) -> str:
    spaces = [space.start() for space in re.finditer(r"(?<=\S) (?=\S)", line)]
    parts, done, unused = [], 0, 0
    for column, line_end in breaks:
        wanted = column * scale
        after = bisect.bisect(spaces, wanted, unused)
        nearby = range(max(after - 1, unused), min(after + 1, len(spaces)))
        if nearby:
            unused = min((abs(spaces[index] - wanted), index) for index in nearby)[1] + 1
        cut = spaces[unused - 1] if nearby else len(line)
        parts += [line[done:cut], line_end]
        done = cut + 1
    return "".join(parts) + line[done:]
