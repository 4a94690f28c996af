"""Time and memory of the text stage on awkward input, at N and 10N: `python -m benchmarks.awkward`.

The model is a stand-in that copies its input. A ratio near 10 is linear, and one near 100 is quadratic.
"""

import time
import tracemalloc
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tests.text.awkward import SHAPES, work_on


def main(
    characters: Annotated[int, typer.Option(help="10N. A request may have 500,000.")] = 500_000,
    shape: Annotated[list[str] | None, typer.Option(help="Only these.")] = None,
) -> None:
    print(
        f"| Shape | Seconds for {characters:,} characters | Against a tenth | Megabytes | Against a tenth |"
    )
    print("|---|--:|--:|--:|--:|")
    for name in shape or SHAPES:
        work_on(name, 1000)()
        small, large = (work_on(name, size) for size in (characters // 10, characters))
        seconds, peaks = [_seconds(small), _seconds(large)], [_peak(small), _peak(large)]
        print(
            f"| {name} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.0f}× "
            f"| {peaks[1] / 1e6:.0f} | {peaks[1] / peaks[0]:.0f}× |",
            flush=True,
        )


def _seconds(work: Callable[[], Any]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _peak(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


if __name__ == "__main__":
    typer.run(main)
