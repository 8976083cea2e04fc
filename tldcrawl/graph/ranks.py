"""PageRank (Brin and Page 1998) and HITS (Kleinberg 1999). Entry i, j of a matrix weighs the link from i to j."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, eigsh

from tldcrawl.arrays import Floats
from tldcrawl.graph.model import weighted
from tldcrawl.progress import Progress

DAMPING = 0.85
TOLERANCE = 1e-9  # of the change in one round, summed over all vertices
_PLAIN_HITS_ROUNDS = 20


def pagerank(links: csr_array, tolerance: float = TOLERANCE) -> Floats:
    """Scores that sum to 1. A vertex with no links passes its score to all alike."""
    count = links.shape[0]
    if not count:
        return np.zeros(0)
    links = weighted(links)
    out_weights = links @ np.ones(count)
    passed_on = np.divide(DAMPING, out_weights, out=np.zeros(count), where=out_weights > 0)
    ranks: Floats = np.full(count, 1 / count)
    progress = Progress("PageRank rounds")
    while True:  # the change shrinks by at least DAMPING in each round
        previous, ranks = ranks, links.T @ (ranks * passed_on)
        ranks += (1 - ranks.sum()) / count
        progress.advance()
        if not np.abs(ranks - previous).sum() > tolerance:
            return ranks


def hits_rounds(links: csr_array, weights: Floats | float = 1.0) -> Iterator[tuple[Floats, Floats]]:
    """Hub and authority scores after each round of Kleinberg's iteration. `weights` scale the authorities."""
    hubs = np.ones(links.shape[0])
    while True:
        authorities = _normalised(weights * (links.T @ hubs))
        hubs = links @ authorities
        yield _normalised(hubs), authorities


def hits(links: csr_array, tolerance: float = TOLERANCE) -> tuple[Floats, Floats]:
    """Converged hub and authority scores. Each sums to 1, or is all 0 in a graph with no links."""
    links, progress = weighted(links), Progress("HITS rounds")
    for (_, previous), (hubs, authorities) in islice(pairwise(hits_rounds(links)), _PLAIN_HITS_ROUNDS):
        progress.advance()
        if np.abs(authorities - previous).sum() <= tolerance:
            return hubs, authorities

    def step(authorities: Floats) -> Floats:
        progress.advance()
        return np.asarray(links.T @ (links @ authorities))

    # Kleinberg's iteration treats tied communities alike, but is slow on a near tie. Lanczos finishes those.
    operator = LinearOperator(links.shape, matvec=step, dtype=np.float64)
    _, vectors = eigsh(operator, k=1, which="LA", v0=authorities, tol=tolerance)
    authorities = _normalised(step(np.abs(vectors[:, 0])))
    return _normalised(links @ authorities), authorities


def _normalised(scores: Floats) -> Floats:
    return np.asarray(scores / (scores.sum() or 1))
