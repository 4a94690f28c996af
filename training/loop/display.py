"""What a run shows while it goes: a progress bar on a terminal, and plain lines in a file or a pipe."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

SECONDS_BETWEEN_LINES = 10


class Display:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(quiet=quiet, highlight=False, markup=False, emoji=False, soft_wrap=True)
        columns = TaskProgressColumn(), BarColumn(bar_width=16), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=self._console, disable=quiet or not self._console.is_terminal)
        self._task = self._bar.add_task("starting", total=1)
        self._start, self._first_share, self._last_line = 0.0, 0.0, -float("inf")

    def say(self, text: str) -> None:
        self._console.print(text)

    @contextmanager
    def bar(self, share: float) -> Iterator[None]:
        """`share` is the part of the budget that earlier starts have spent."""
        self._start, self._first_share = time.monotonic(), share
        self._bar.update(self._task, completed=share)
        with self._bar:
            yield

    def advance(self, share: float, steps: int, loss: float, tokens_per_second: float) -> None:
        now = time.monotonic()
        left = (now - self._start) * (1 - share) / max(share - self._first_share, 1e-6)
        text = (
            f"step {steps:,}  loss {loss:.3f}  {tokens_per_second:,.0f} tokens/s  "
            f"{timedelta(seconds=round(left))} left"
        )
        self._bar.update(self._task, completed=share, description=text)
        if not self._console.is_terminal and now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = now
            self.say(f"{share:4.0%}  {text}")
