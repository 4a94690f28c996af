"""The search results of recent sentences."""

import marshal
import threading
from collections import OrderedDict

from phraseattn.inference.decoding.jobs import Hypothesis, Job

BYTES_PER_SENTENCE = 2048
"""Twice what an ordinary sentence takes. Long sentences and wide beams make the cache hold fewer."""


class SentenceCache:
    """Drops the least recently used. Entries are packed, as tuples of integers are six times the size."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.hits = 0
        self.misses = 0
        self._bytes = 0
        self._entries: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, model: str, job: Job) -> list[Hypothesis] | None:
        key = _key(model, job)
        with self._lock:
            packed = self._entries.get(key)
            if packed is None:
                self.misses += 1
                return None
            self.hits += 1
            self._entries.move_to_end(key)
        return [Hypothesis(*fields) for fields in marshal.loads(packed)]

    def put(self, model: str, job: Job, found: list[Hypothesis]) -> None:
        key = _key(model, job)
        packed = marshal.dumps([(one.tokens, one.log_probability, one.reached_limit) for one in found])
        with self._lock:
            if key not in self._entries:
                self._entries[key] = packed
                self._bytes += len(key) + len(packed)
            while len(self._entries) > self.size or self._bytes > self.size * BYTES_PER_SENTENCE:
                self._bytes -= sum(map(len, self._entries.popitem(last=False)))


def _key(model: str, job: Job) -> bytes:
    return repr((model, *vars(job).values())).encode()
