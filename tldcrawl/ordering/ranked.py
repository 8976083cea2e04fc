"""The link graph of the crawl so far, and crawling in the order of a ranking of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from xxhash import xxh3_64_intdigest

from tldcrawl.arrays import Floats, Integers
from tldcrawl.ordering.best import LEVELS
from tldcrawl.ordering.strategy import Goal, Queued, Score, Store, Strategy, Verdict, Visit

MAX_PAGES = 200_000  # later pages' links are not recorded, and so go last, in the order found
MAX_LINKS = 500  # of one page
GROWTH = 1.05  # between rankings, so that all of them together cost about twenty times the last
_EDGE = np.dtype([("target", "<u8"), ("weight", "<f2")])


@dataclass(frozen=True, slots=True)
class Outlinks:
    """A fetched page's weighted links, and its relevance."""

    weights: Mapping[str, float]  # by target
    relevance: float = 1.0


@dataclass(frozen=True, slots=True)
class CrawledGraph:
    """Fetched pages and their targets, numbered in the order of their URLs' hashes."""

    hashes: Integers
    links: csr_array
    fetched: dict[int, str]
    relevance: Floats  # 0 for a page that is not fetched

    def values_at(self, targets: Sequence[str], values: Floats, missing: float = 0.0) -> Floats:
        if not len(self.hashes):
            return np.full(len(targets), missing)
        wanted = _hashes(targets)
        places = np.minimum(np.searchsorted(self.hashes, wanted), len(self.hashes) - 1)
        return np.where(self.hashes[places] == wanted, values[places], missing)


class GraphRecorder:
    """Records the link graph in the shared store, so that each worker ranks the pages of all."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read_at = 0.0

    def add(self, visits: Sequence[Visit], outlinks_of: Callable[[Visit], Outlinks]) -> CrawledGraph | None:
        """Record pages. Gives the whole graph whenever it has grown enough to be ranked again."""
        pages = self._store.add("graph-size", {"pages": len(visits)})[0]
        if pages <= MAX_PAGES:
            self._store.put("graph", {visit.queued.url: _packed(outlinks_of(visit)) for visit in visits})
        if min(pages, MAX_PAGES) <= GROWTH * self._read_at:
            return None
        self._read_at = pages
        return self.read()

    def read(self) -> CrawledGraph:
        rows = dict(sorted(self._store.scan("graph").items()))
        edges = np.frombuffer(b"".join(row[1:] for row in rows.values()), _EDGE)
        hashes, numbers = np.unique(np.concatenate([_hashes(list(rows)), edges["target"]]), return_inverse=True)
        pages, targets = numbers[: len(rows)], numbers[len(rows) :]
        sources = np.repeat(pages, np.array([len(row) // _EDGE.itemsize for row in rows.values()], np.intp))
        weights = edges["weight"].astype(np.float64) * (sources != targets)
        links = csr_array((weights, (sources, targets)), shape=(len(hashes), len(hashes)))
        links.eliminate_zeros()
        relevance = np.zeros(len(hashes))
        relevance[pages] = [row[0] / 255 for row in rows.values()]
        return CrawledGraph(hashes, links, dict(zip(pages.tolist(), rows, strict=True)), relevance)


class Ranked(Strategy):
    """Fetches the unfetched page of highest rank. A link found since the last ranking waits for the next."""

    rescore_batch = 64

    def __init__(self, goal: Goal, store: Store) -> None:
        super().__init__(goal, store)
        self.graph = GraphRecorder(self.store)
        self._ranking: tuple[CrawledGraph, Floats] | None = None

    def outlinks(self, visit: Visit) -> Outlinks:
        return Outlinks({link.target: 1 for link in visit.links})

    def rank(self, graph: CrawledGraph) -> Floats:
        raise NotImplementedError

    def priorities(self, targets: Sequence[str]) -> list[int]:
        """From 1 to LEVELS."""
        graph, levels = self._ranking or self._ranked(self.graph.read())
        return list(map(int, graph.values_at(targets, levels, missing=1)))

    def visit(self, visits: Sequence[Visit]) -> list[Verdict]:
        if graph := self.graph.add(visits, self.outlinks):
            self._ranked(graph)
        priorities = iter(self.priorities([link.target for visit in visits for link in visit.links]))
        return [Verdict([Score(next(priorities)) for _ in visit.links]) for visit in visits]

    def rescore(self, queued: Sequence[Queued]) -> list[int]:
        priorities = self.priorities([entry.url for entry in queued])
        return [new if entry.depth else entry.priority for entry, new in zip(queued, priorities, strict=True)]

    def _ranked(self, graph: CrawledGraph) -> tuple[CrawledGraph, Floats]:
        """Turns scores into priorities: one for each of the top few unfetched pages, then ever wider bands."""
        scores = self.rank(graph).round(12)
        unfetched = np.sort(np.delete(scores, list(graph.fetched)))
        ahead = len(unfetched) - np.searchsorted(unfetched, scores, side="right")
        levels = LEVELS - np.minimum(ahead, 4 + np.floor(1.3 * np.log2(ahead + 1)))
        self._ranking = graph, np.where(scores > 0, np.maximum(levels, 2), 1.0)
        return self._ranking


def _hashes(targets: Sequence[str]) -> Integers:
    return np.fromiter((xxh3_64_intdigest(target.encode()) for target in targets), np.uint64, len(targets))


def _packed(outlinks: Outlinks) -> bytes:
    targets = list(outlinks.weights)[:MAX_LINKS]
    edges = np.zeros(len(targets), _EDGE)
    edges["target"], edges["weight"] = _hashes(targets), [outlinks.weights[target] for target in targets]
    return bytes([round(outlinks.relevance * 255)]) + edges.tobytes()
