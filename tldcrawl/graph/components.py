"""The strongly connected components of one language's pages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from tldcrawl.arrays import Integers
from tldcrawl.graph.diameters import Diameter, diameter
from tldcrawl.graph.model import PageGraph, subgraph, weighted
from tldcrawl.progress import Progress

# Effort is counted in links followed, not in seconds, so that every machine gives the same answer.
EFFORT = 5_000_000_000
_EFFORT_PER_PAGE, _EFFORT_PER_SWEEP = 60, 150_000
_MIN_SWEEPS = 7


@dataclass(frozen=True, slots=True)
class Components:
    """Strongly connected components, numbered from 0, largest first. Pages are numbered within the language."""

    urls: list[str]
    links: csr_array
    component_of: Integers  # by page; the rest are by component
    sizes: Integers
    diameters: Integers  # a lower bound where it differs from the next
    diameters_at_most: Integers
    centres: Integers  # a page that reaches all of its component in few steps: the best seed

    @property
    def exact(self) -> list[bool]:
        return list((self.diameters == self.diameters_at_most).tolist())

    def pages(self, component: int) -> Integers:
        return np.flatnonzero(self.component_of == component)


def language_components(
    graph: PageGraph, language: str, min_confidence: float = 0.0, effort: int | None = EFFORT
) -> Components:
    """Uses only the links that a crawl follows. With an `effort` of None, every diameter is exact."""
    pages = graph.pages_in(language, min_confidence)
    links = subgraph(graph.links, pages) > subgraph(graph.unfollowed, pages)
    return strong_components([graph.urls[page] for page in pages.tolist()], links, effort)


def strong_components(urls: list[str], links: csr_array, effort: int | None = EFFORT) -> Components:
    _, labels = connected_components(weighted(links), connection="strong")
    _, first_pages, sizes = np.unique(labels, return_index=True, return_counts=True)
    order = np.lexsort((first_pages, -sizes))
    component_of = np.argsort(order).astype(np.int32)[labels]
    sizes, centres = sizes[order], first_pages[order]
    at_least, at_most = np.minimum(sizes - 1, 1), np.minimum(sizes - 1, 1)  # right for one page or two
    members = np.argsort(component_of, kind="stable").astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(sizes)])
    for number, found in enumerate(_diameters(subgraph(links, members), starts[: (sizes > 2).sum() + 1], effort)):
        at_least[number], at_most[number] = found.at_least, found.at_most
        centres[number] = members[starts[number] + found.centre]
    return Components(urls, links, component_of, sizes, at_least, at_most, centres)


def _diameters(links: csr_array, starts: Integers, effort: int | None) -> list[Diameter]:
    """The diameters of the components that lie one after another in `links`, between `starts`."""
    sizes = np.diff(starts)
    if effort is None or not len(sizes):
        sweeps = sizes
    else:
        # Each gets the better of two shares: the same number of sweeps for all, or the same effort for all.
        costs = 2 * np.diff(links.indptr[starts]).astype(np.int64) + _EFFORT_PER_PAGE * sizes + _EFFORT_PER_SWEEP
        sweeps = np.maximum(effort // len(sizes) // costs, max(_MIN_SWEEPS, effort // costs.sum()))
    progress = Progress("Pages measured for diameters", int(sizes.sum()))
    found = []
    for start, end, max_sweeps in zip(starts[:-1].tolist(), starts[1:].tolist(), sweeps.tolist(), strict=True):
        found.append(diameter(links[start:end, start:end], max_sweeps))
        progress.advance(end - start)
    return found
