"""The fewest seeds, and the depth, that reach a share of a language's pages by links within the language.

A seed reaches its component and all that lie downstream, so only components that no other links to are candidates.
Choosing among them is partial set cover, which is NP-hard: a greedy choice comes first, and where the graph is small
an integer program improves on it or proves it best.
"""

from __future__ import annotations

import heapq
import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array, eye_array

from tldcrawl.arrays import Integers
from tldcrawl.graph.components import Components
from tldcrawl.graph.defaults import SHARE
from tldcrawl.graph.diameters import UNREACHED, distances_from_any
from tldcrawl.graph.model import membership, only_between
from tldcrawl.progress import Progress

_MAX_EXACT_COMPONENTS, _MAX_EXACT_SECONDS = 5_000, 10
_LONG_WALK, _LONG_WALKS_PER_SEED = 200, 30


@dataclass(frozen=True, slots=True)
class SeedPlan:
    """Seeds and a depth that reach the wanted share of a language's pages."""

    seeds: list[str]  # the most useful first
    depth: int  # the least that reaches the share
    pages_by_seeds: list[int]  # reached at any depth by the first seed, the first two, and so on
    pages_by_depth: list[int]  # reached by all seeds within 0 steps, 1 step, and so on
    proven_fewest: bool

    @property
    def pages(self) -> int:
        return self.pages_by_depth[self.depth]


def plan_seeds(components: Components, share: float = SHARE) -> SeedPlan:
    wanted = max(1, math.ceil(Fraction(str(share)) * len(components.urls)))  # as floats, 0.07 * 100 exceeds 7
    downstream, sizes = _condensation(components), components.sizes
    candidates = np.flatnonzero(np.bincount(downstream.indices, minlength=len(sizes)) == 0)
    chosen, totals = _Greedy(downstream, sizes).choose(candidates, wanted)
    proven = len(chosen) == 1 or wanted == len(components.urls)
    if not proven and (best := _optimal(downstream, sizes, candidates, wanted)) is not None:
        proven = True
        if len(best) < len(chosen):
            chosen, totals = _Greedy(downstream, sizes).choose(best, wanted)
    seeds = components.centres[chosen]
    steps = distances_from_any(components.links, seeds)
    pages_by_depth = np.cumsum(np.bincount(steps[steps != UNREACHED]))
    depth = int(np.searchsorted(pages_by_depth, wanted))
    return SeedPlan([components.urls[page] for page in seeds.tolist()], depth, totals, pages_by_depth.tolist(), proven)


def _condensation(components: Components) -> csr_array:
    """The links between components. They form no cycle."""
    groups = components.component_of
    members = membership(groups, len(components.sizes)).astype(bool)
    return members.T.tocsr() @ (only_between(components.links, groups, groups) @ members)


class _Greedy:
    """Takes the candidate that adds most pages, again and again. Gains only fall, so an old gain is an upper bound."""

    def __init__(self, downstream: csr_array, sizes: Integers) -> None:
        self._rows, self._children = downstream.indptr.tolist(), downstream.indices
        self._sizes: list[int] = sizes.tolist()
        self._reached = bytearray(len(sizes))

    def choose(self, candidates: Integers, wanted: int) -> tuple[list[int], list[int]]:
        """The components chosen, and the pages reached after each."""
        unknown = sum(self._sizes)
        queue = [(-unknown, candidate) for candidate in candidates.tolist()]
        chosen: list[int] = []
        totals: list[int] = []
        progress = Progress("Pages reached by seeds", wanted)
        while progress.done < wanted:
            chosen.append(self._take_best(queue))
            for component in (added := self._walk(chosen[-1])):
                self._reached[component] = True
            progress.advance(self._pages(added))
            totals.append(progress.done)
        return chosen, totals

    def _take_best(self, queue: list[tuple[int, int]]) -> int:
        """Many candidates may lead into one huge region. Walking it for each would take quadratic time, so after a few
        long walks the best so far is taken, and with it the region."""
        measured: list[tuple[int, int]] = []
        long_walks = 0
        while queue and (not measured or queue[0] < measured[0]) and long_walks < _LONG_WALKS_PER_SEED:
            _, candidate = heapq.heappop(queue)
            added = self._walk(candidate)
            long_walks += len(added) > _LONG_WALK
            heapq.heappush(measured, (-self._pages(added), candidate))
        for entry in measured[1:]:
            heapq.heappush(queue, entry)
        return measured[0][1]

    def _walk(self, start: int) -> set[int]:
        """The components that `start` would add."""
        found, waiting = {start}, [start]
        while waiting:
            component = waiting.pop()
            for child in self._children[self._rows[component] : self._rows[component + 1]].tolist():
                if not self._reached[child] and child not in found:
                    found.add(child)
                    waiting.append(child)
        return found

    def _pages(self, components: set[int]) -> int:
        return sum(self._sizes[component] for component in components)


def _optimal(downstream: csr_array, sizes: Integers, candidates: Integers, wanted: int) -> Integers | None:
    """A smallest set of candidates, or None if it cannot be found quickly."""
    if len(sizes) > _MAX_EXACT_COMPONENTS:
        return None
    is_candidate = np.isin(np.arange(len(sizes)), candidates)
    needs_a_parent = (eye_array(len(sizes)) - downstream.T.astype(float)).tocsr()[~is_candidate]
    solution = milp(
        is_candidate,
        integrality=is_candidate,
        bounds=(0, 1),
        constraints=[LinearConstraint(sizes[None, :], lb=wanted), LinearConstraint(needs_a_parent, ub=0)],
        options={"time_limit": _MAX_EXACT_SECONDS},
    )
    if not solution.success:
        return None
    best = np.flatnonzero(is_candidate & (solution.x > 0.5))
    reached = sizes[distances_from_any(downstream, best) != UNREACHED].sum()
    return best if reached >= wanted else None  # the solver's tolerance can add up along many paths
