"""Boosted trees, evaluated with NumPy alone, so that a crawl needs neither LightGBM nor OpenMP.

All tests of all trees are made at once, as in QuickScorer (Lucchese et al. 2015): a test that sends a block to the
right rules out the leaves on its left, and the block ends in the first leaf that is not ruled out.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from tldcrawl.errors import UserError

FORMAT_VERSION = 1
LEAVES = 16
MODEL_FILE = "scorer.json"
_FIRST_TREES = 50
_SURE_MARGIN = 2.5  # a probability under 0.08 or over 0.92
_TESTS_AT_ONCE = 250_000  # keeps them in the processor's cache


@dataclass(frozen=True, slots=True)
class Forest:
    """Gradient-boosted trees, a row of each array for each. Small trees are padded with tests that rule out nothing."""

    features: NDArray[np.intp]
    thresholds: NDArray[np.float32]
    left_leaves: NDArray[np.uint16]  # as bits
    values: NDArray[np.float64]  # with the digits of a float32

    @classmethod
    def from_json(cls, text: str) -> Forest:
        stored = json.loads(text)
        if stored["version"] != FORMAT_VERSION:
            raise UserError(f"the block scorer has format {stored['version']}, not {FORMAT_VERSION}. Train it again.")
        features, thresholds, left_leaves, values = zip(*stored["trees"], strict=True)
        return cls(
            np.array(features, dtype=np.intp),
            np.array(thresholds, dtype=np.float32),
            np.array(left_leaves, dtype=np.uint16),
            np.array(values, dtype=np.float32).astype(np.float64),
        )

    def probabilities(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        """For a table with a row for each feature, each column's probability.

        Half of a page's blocks are plainly menus, so only those that the first trees leave in doubt go to the rest.
        """
        margins = self._margins(table, 0, min(_FIRST_TREES, len(self.values)))
        doubtful = (abs(margins) < _SURE_MARGIN).nonzero()[0]
        margins[doubtful] += self._margins(table.take(doubtful, axis=1), _FIRST_TREES, len(self.values))
        probabilities: NDArray[np.float32] = 1 / (1 + np.exp(-margins.astype(np.float32)))
        return probabilities

    def _margins(self, table: NDArray[np.float32], first: int, stop: int) -> NDArray[np.float64]:
        """The sum of these trees' values. In double precision it is exact, and so the same in a table of any width."""
        margins, step = np.zeros(table.shape[1]), max(_TESTS_AT_ONCE // (LEAVES * max(table.shape[1], 1)), 1)
        for start in range(first, stop, step):
            trees = slice(start, min(start + step, stop))
            rightwards = table.take(self.features[trees].T, axis=0) > self.thresholds[trees].T[:, :, None]
            passed = rightwards.astype(np.uint16)
            passed *= self.left_leaves[trees].T[:, :, None]
            ruled_out = np.bitwise_or.reduce(passed, axis=0)
            leaves = np.bitwise_count(ruled_out & ~(ruled_out + np.uint16(1)))  # the ones below the lowest zero
            first_leaves = np.arange(trees.start * LEAVES, trees.stop * LEAVES, LEAVES)[:, None]
            margins += self.values.take(leaves + first_leaves).sum(0)
        return margins


@cache
def bundled_forest(package: str = "tldcrawl.text.maintext", name: str = MODEL_FILE) -> Forest:
    return Forest.from_json(resources.files(package).joinpath(name).read_text(encoding="utf-8"))
