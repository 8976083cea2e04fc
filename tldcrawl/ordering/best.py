"""Best-first search, where a URL that is found again keeps the best of its scores."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xxhash import xxh3_64_hexdigest

from tldcrawl.errors import UserError
from tldcrawl.ordering.relevance import Relevance
from tldcrawl.ordering.strategy import MAX_PRIORITY, Goal, Queued, Score, Store, Strategy, Verdict, Visit

TABLE = "best"
LEVELS = 31  # the priorities in each of two queues, such as the hot one and the other


def url_key(url: str) -> str:
    return xxh3_64_hexdigest(url.encode())


def priority_of(score: float) -> int:
    """From 0..1 to a priority above that of traps. Cosines are mostly small, so small scores get finer steps."""
    return 1 + round((MAX_PRIORITY - 1) * float(min(max(score, 0), 1) ** 0.5))


class BestFirst(Strategy):
    """Keeps a few bytes for each URL in the store: its priority, and then whatever a subclass passes down."""

    rescore_batch = 32
    record_bytes = 1

    def rate(self, visit: Visit, record: bytes | None) -> Sequence[bytes | None]:
        """A record for each link, or None to leave it out. `record` is the page's own, which a seed lacks."""
        raise NotImplementedError

    def visit(self, visits: Sequence[Visit]) -> list[Verdict]:
        stored = self.store.blobs(TABLE, [url_key(visit.queued.url) for visit in visits])
        records = [self._record(visit.queued, blob) for visit, blob in zip(visits, stored, strict=True)]
        ratings = [self.rate(visit, record) for visit, record in zip(visits, records, strict=True)]
        offers = [
            (link.target, rating)
            for visit, row in zip(visits, ratings, strict=True)
            for link, rating in zip(visit.links, row, strict=True)
            if rating
        ]
        best = self._keep_best(offers)
        return [
            Verdict([best[link.target] if rating else None for link, rating in zip(visit.links, row, strict=True)])
            for visit, row in zip(visits, ratings, strict=True)
        ]

    def rescore(self, queued: Sequence[Queued]) -> list[int]:
        records = self.store.blobs(TABLE, [url_key(entry.url) for entry in queued])
        return [max(entry.priority, record[0] if record else 0) for entry, record in zip(queued, records, strict=True)]

    def _record(self, entry: Queued, stored: bytes | None) -> bytes | None:
        """The page's stored record. A redirect's target has only its note, and a page with neither counts as a seed."""
        return stored or entry.note if entry.depth and len(entry.note) == self.record_bytes else None

    def _keep_best(self, offers: Sequence[tuple[str, bytes]]) -> dict[str, Score]:
        keys = {url: url_key(url) for url, _ in offers}
        before = dict(zip(keys, self.store.blobs(TABLE, list(keys.values())), strict=True))
        best: dict[str, bytes] = {}
        for url, record in offers:
            best[url] = bytes(map(max, record, best.get(url) or before[url] or record))
        self.store.put(TABLE, {keys[url]: record for url, record in best.items() if record != before[url]})
        return {url: Score(record[0], record) for url, record in best.items()}


class Focused(BestFirst):
    """A best-first strategy that needs a goal, and judges pages by their relevance to it."""

    name: ClassVar[str]

    def __init__(self, goal: Goal, store: Store) -> None:
        if not goal.languages and goal.topic is None:
            raise UserError(
                f"the strategy {self.name} needs to know what is relevant. Give it `languages`, `topic`, or both."
            )
        super().__init__(goal, store)
        self.relevance = Relevance(goal, store)

    def close(self) -> None:
        self.relevance.close()
