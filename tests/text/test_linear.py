"""Work grows in step with the input. This counts calls and bytes, and `benchmarks/awkward.py` times it."""

import cProfile
import tracemalloc

import pytest

from tests.text.awkward import SHAPES, work_on

SMALL, FACTOR = 800, 4


def cost(work):
    tracemalloc.start()
    try:
        with cProfile.Profile() as profile:
            work()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return sum(entry.callcount for entry in profile.getstats()), peak


@pytest.mark.parametrize("shape", [*SHAPES, *range(24)])
def test_calls_and_memory_grow_in_step_with_the_input(shape):
    work_on(shape, SMALL)()  # compiles the patterns
    (calls, peak), (more_calls, higher_peak) = (
        cost(work_on(shape, size)) for size in (SMALL, FACTOR * SMALL)
    )
    assert more_calls < 1.6 * FACTOR * calls + 2000
    assert higher_peak < 1.6 * FACTOR * peak + 200_000
