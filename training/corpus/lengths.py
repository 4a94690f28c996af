"""Whether two files are in step, judged by their lines' lengths: a long sentence has a long translation."""

import numpy
from numpy.typing import NDArray

Lengths = NDArray[numpy.uint16]

_WINDOW = 100
_CERTAINTY = 6.0
"""In standard deviations. Chance reaches it in fewer than one window in ten million."""


def misfits(first: Lengths, second: Lengths) -> NDArray[numpy.float32]:
    """For each pair, how far the ratio of its lengths lies from the usual one, on a log scale."""
    ratios = numpy.log((first + numpy.float32(5)) / (second + numpy.float32(5)))
    usual = numpy.log((first.mean() + 5) / (second.mean() + 5)) if len(first) else 0
    return numpy.abs(ratios - numpy.float32(usual))


def fits_clearly_better(these: NDArray[numpy.float32], those: NDArray[numpy.float32]) -> bool:
    return bool(these.mean() < 0.7 * those.mean() - 0.01)


def first_slip(first: Lengths, second: Lengths) -> int | None:
    """The index near which a long run of lines starts to fit its neighbours' translations, not its own."""
    windows = (len(first) - 2) // _WINDOW
    if windows < 1:
        return None
    size = windows * _WINDOW
    in_step = misfits(first[:size], second[:size]).reshape(windows, _WINDOW)
    starts = []
    for a, b in ((0, 1), (1, 0), (0, 2), (2, 0)):
        gains = in_step - misfits(first[a : a + size], second[b : b + size]).reshape(windows, _WINDOW)
        total = gains.sum(1)
        is_certain = total > _CERTAINTY * numpy.linalg.norm(gains, axis=1)
        for window in numpy.flatnonzero(is_certain & (total > in_step.sum(1) / 2 + 5))[:1]:
            start = max(0, window - 2)
            starts.append(int(start * _WINDOW + gains[start : window + 1].cumsum().argmin()))
    return min(starts, default=None)


def parting(first: Lengths, second: Lengths) -> int | None:
    """For files of unequal length, the index up to which they fit from the top, and then from the end."""
    size = min(len(first), len(second))
    if size < 20:
        return None
    gains = misfits(first[:size], second[:size]) - misfits(first[-size:], second[-size:])
    costs = numpy.concatenate([[0], gains.cumsum()])
    best = int(costs.argmin())
    return best if costs[-1] - costs[best] > 2 else None
