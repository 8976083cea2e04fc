"""Logistic regression over sparse features, with SciPy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

Numbers = NDArray[Any]


def one_hot(rows: Iterable[Iterable[str]], columns: Mapping[str, int]) -> Any:
    """A sparse matrix with a 1 for each known word of each row."""
    found = [sorted({columns[word] for word in row if word in columns}) for row in rows]
    starts = np.cumsum([0, *map(len, found)])
    indices = np.array([column for row in found for column in row], np.int32)
    return sparse.csr_matrix((np.ones(len(indices), np.float32), indices, starts), (len(found), len(columns)))


def fit_softmax(
    features: Any, targets: Numbers, weights: Sequence[float] | Numbers, penalty: float, steps: int = 60
) -> tuple[Numbers, Numbers]:
    """A weight for each feature and class, and a bias for each class. `targets` has each row's class shares."""
    classes, row_weights = targets.shape[1], np.asarray(weights)[:, None]

    def loss(flat: Numbers) -> tuple[float, Numbers]:
        table = flat.reshape(-1, classes)
        logs = special.log_softmax(features @ table[1:] + table[0], axis=1)
        errors = (np.exp(logs) - targets) * row_weights
        slope = np.vstack([errors.sum(axis=0), features.T @ errors + penalty * table[1:]])
        return -(logs * targets * row_weights).sum() + penalty / 2 * (table[1:] ** 2).sum(), slope.ravel()

    start = np.zeros((features.shape[1] + 1) * classes)
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": steps}).x
    return best.reshape(-1, classes)[1:], best[:classes]
