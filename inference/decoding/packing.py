"""Reads and writes the records of `jobs.py` for many sentences at once, so that none costs a Python loop."""

from collections.abc import Sequence
from itertools import pairwise

import numpy
from numpy import ndarray

from phraseattn.inference.decoding.jobs import HYPOTHESIS_HEADER, JOB_HEADER

JOB_FIELDS, HYPOTHESIS_FIELDS = JOB_HEADER.size // 4, HYPOTHESIS_HEADER.size // 4


class JobTable:
    """A batch's records as columns, with one row for each sentence."""

    def __init__(self, records: Sequence[bytes]) -> None:
        self._values = numpy.frombuffer(b"".join(records), numpy.int32)
        sizes = numpy.fromiter(map(len, records), numpy.int64, len(records)) // 4
        first = sizes.cumsum() - sizes
        self._sources = first + JOB_FIELDS
        header = self._values[first[:, None] + numpy.arange(JOB_FIELDS)].T
        columns = numpy.ascontiguousarray(header[:-1], numpy.int64)
        self.lengths, self.banned, self.required, self.starts, self.beam_sizes, self.limits = columns[:6]
        self.penalties = header[-1].view(numpy.float32)
        self.exact = (columns[6] > 0) | (self.required > 0) | (self.penalties != 1)

    def source_tokens(self) -> ndarray:
        return self._gather(self._sources, self.lengths)[2]

    def padded_sources(self, rows: ndarray, span: int) -> ndarray:
        """[rows, span], padded with zeros."""
        padded = numpy.zeros((len(rows), span), numpy.int64)
        owners, places, tokens = self._gather(self._sources[rows], self.lengths[rows])
        padded[owners, places] = tokens
        return padded

    def listed_tokens(self) -> tuple[ndarray, ndarray, ndarray]:
        """Each banned or required token's row, rank among the required (negative if banned), and id."""
        rows, places, tokens = self._gather(self._sources + self.lengths, self.banned + self.required)
        return rows, places - self.banned[rows], tokens

    def _gather(self, first: ndarray, counts: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        owners = numpy.arange(len(counts)).repeat(counts)
        places = numpy.arange(len(owners)) - (counts.cumsum() - counts).repeat(counts)
        return owners, places, self._values[first.repeat(counts) + places]


def pack_beams(
    histories: ndarray, scores: ndarray, end: int, limits: ndarray, penalties: ndarray
) -> tuple[list[bytes], int]:
    """The records of `Beams` from histories [B, W, T] and scores [B, W], and the best ones' total length.

    A sentence with no finite score gets an empty record.
    """
    lengths = (histories == end).argmax(2) + 1
    order = (-scores / lengths ** penalties[:, None].astype(float)).argsort(1, kind="stable")
    ranked = numpy.arange(len(order))[:, None], order
    lengths, scores = lengths[ranked], scores[ranked]
    header = numpy.stack([lengths - 1, lengths == limits[:, None], scores.view(numpy.int32)], axis=2)
    table = numpy.concatenate([header, histories[ranked]], axis=2, dtype=numpy.int32)
    sizes = numpy.where(scores > -numpy.inf, HYPOTHESIS_FIELDS + lengths - 1, 0).astype(numpy.int16)
    packed = table[numpy.arange(table.shape[2], dtype=numpy.int16) < sizes[..., None]].tobytes()
    ends = (4 * sizes.sum(1).cumsum()).tolist()
    return [packed[first:last] for first, last in pairwise([0, *ends])], int(lengths[:, 0].sum())
