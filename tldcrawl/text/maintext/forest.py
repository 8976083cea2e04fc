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
_BATCH_BLOCKS = 128  # keeps the tests of a batch in the processor's cache


@dataclass(frozen=True, slots=True)
class Forest:
    """Gradient-boosted trees, a row of each array for each. Small trees are padded with tests that rule out nothing."""

    features: NDArray[np.intp]
    thresholds: NDArray[np.float32]
    left_leaves: NDArray[np.uint16]  # as bits
    values: NDArray[np.float32]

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
            np.array(values, dtype=np.float32),
        )

    def probabilities(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        """For a table with a row for each feature, the probability that each column is main text."""
        batches = [table[:, start : start + _BATCH_BLOCKS] for start in range(0, table.shape[1], _BATCH_BLOCKS)]
        margins = np.concatenate([self._margins(batch) for batch in batches])
        probabilities: NDArray[np.float32] = 1 / (1 + np.exp(-margins))
        return probabilities

    def _margins(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        rightwards = table.take(self.features.T, axis=0) > self.thresholds.T[:, :, None]
        ruled_out = np.bitwise_or.reduce(rightwards * self.left_leaves.T[:, :, None], axis=0)
        leaves = np.bitwise_count(ruled_out & ~(ruled_out + np.uint16(1)))  # the ones below the lowest zero
        margins: NDArray[np.float32] = self.values.take(leaves + np.arange(0, self.values.size, LEAVES)[:, None]).sum(0)
        return margins


@cache
def bundled_forest() -> Forest:
    return Forest.from_json(resources.files(__package__).joinpath(MODEL_FILE).read_text(encoding="utf-8"))
