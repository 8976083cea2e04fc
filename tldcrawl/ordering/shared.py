"""Model parameters that each worker updates locally, and merges with the shared store now and then."""

from __future__ import annotations

import numpy as np

from tldcrawl.arrays import Floats
from tldcrawl.errors import UserError
from tldcrawl.ordering.strategy import Store

TABLE = "models"
VERSION = b"\x01\0\0\0"
MAX_COUNT = 100_000
MIN_PAGES, MAX_PAGES = 25, 2000  # between merges


class SharedCounts:
    """An array that every worker adds to.

    A merge reads the stored array and writes it back. If two workers do so at the same instant, one's last few
    pages are not counted, which a statistical model bears better than a round trip for every page.
    """

    def __init__(self, store: Store, name: str, size: int) -> None:
        self._store, self._name = store, name
        self._merged = self._stored(np.zeros(size, np.float32))
        self.values = self._merged.copy()
        self._pages = self._merged_at = 0

    def advance(self, pages: int) -> None:
        """Merge if it is time: often at first, when each page teaches much, and ever less often."""
        self._pages += pages
        if self._pages - self._merged_at >= min(max(self._pages // 5, MIN_PAGES), MAX_PAGES):
            self.merge()

    def merge(self) -> None:
        changed = not np.array_equal(self.values, self._merged)
        self.values[:] = self._combine(self._stored(self._merged))
        self._merged, self._merged_at = self.values.copy(), self._pages
        if changed:
            self._store.put(TABLE, {self._name: VERSION + self.values.astype("<f4").tobytes()})

    def _combine(self, stored: Floats) -> Floats:
        total = stored + (self.values - self._merged)
        # Forgetting lets the model follow the crawl, and keeps counts within a float's precision.
        return np.asarray(total / 2 if total.max() > MAX_COUNT else total, np.float32)

    def _stored(self, default: Floats) -> Floats:
        [blob] = self._store.blobs(TABLE, [self._name])
        if blob is None:
            return default
        if not blob.startswith(VERSION):
            raise UserError("this crawl's order was learned by a newer tldcrawl. Upgrade tldcrawl to resume it.")
        return np.frombuffer(blob, "<f4", offset=len(VERSION))


class SharedWeights(SharedCounts):
    """Weights under gradient descent. Workers make much the same corrections, so a sum of them would overshoot."""

    def _combine(self, stored: Floats) -> Floats:
        mine, theirs = self.values != self._merged, stored != self._merged
        return np.where(mine & theirs, (self.values + stored) / np.float32(2), np.where(mine, self.values, stored))
