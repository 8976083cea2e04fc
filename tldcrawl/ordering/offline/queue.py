"""An in-memory queue that gives URLs in the frontier's order, without its delays."""

from __future__ import annotations

import heapq
import itertools
import math
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from tldcrawl import urls
from tldcrawl.ordering.strategy import Focus, Queued

MAX_EXPLORE_CREDIT = 3  # as in frontier/lua/lease.lua


@dataclass
class _Domain:
    lists: defaultdict[int, deque[Queued]] = field(default_factory=lambda: defaultdict(deque))  # none is empty
    bonus: int = 0
    waiting_since: int = 0  # the turn of its last request, or that in which it was found
    dropped: bool = False
    swept: int = 0

    @property
    def rank(self) -> int:
        return max(self.lists) + self.bonus

    def pop(self, priority: int) -> Queued:
        entry = self.lists[priority].popleft()
        if not self.lists[priority]:
            del self.lists[priority]
        return entry

    def sweep(self, count: int) -> list[Queued]:
        """The next few entries, from the best to the worst and round again."""
        size = sum(map(len, self.lists.values()))
        start = self.swept if self.swept < size and count < size else 0
        self.swept = start + count
        entries = itertools.chain(*(self.lists[priority] for priority in sorted(self.lists, reverse=True)))
        return list(itertools.islice(entries, start, self.swept))


class Queue:
    """A list for each domain and priority. The best domains go first, and the longest-waiting among equals."""

    def __init__(self, newest_first: bool = False) -> None:
        self._newest_first = newest_first
        self._domains: defaultdict[str, _Domain] = defaultdict(_Domain)
        self._waiting: dict[str, _Domain] = {}
        self._seen: set[str] = set()
        self._turns = itertools.count(1)
        self._random = random.Random(0)
        self._explore_credit = 0.0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, entries: Sequence[Queued]) -> None:
        """Queue one page's links. A URL is queued once."""
        fresh = [entry for entry in entries if entry.url not in self._seen]
        self._seen.update(entry.url for entry in fresh)
        for name in (urls.domain(entry.url) for entry in fresh):
            if name not in self._waiting and not self._domains[name].dropped:
                found = self._waiting[name] = self._domains[name]
                found.waiting_since = found.waiting_since or next(self._turns)
        for entry in reversed(fresh) if self._newest_first else fresh:
            if domain := self._waiting.get(urls.domain(entry.url)):
                level = domain.lists[entry.priority]
                (level.appendleft if self._newest_first else level.append)(entry)

    def set_bonus(self, name: str, bonus: int) -> None:
        self._domains[name].bonus = bonus

    def drop(self, name: str) -> None:
        self._domains[name].dropped = True
        self._waiting.pop(name, None)

    def take(self, slots: int, focus: Focus) -> list[Queued]:
        """One round of requests, at most one for each domain."""
        best = heapq.nsmallest(slots, ((-d.rank, d.waiting_since, name) for name, d in self._waiting.items()))
        if focus.floor > 0 and (promising := sum(-rank >= focus.floor for rank, _, _ in best)):
            share = min(max(focus.explore_share, 0), 0.99)
            credit = min(self._explore_credit + promising * share / (1 - share), MAX_EXPLORE_CREDIT)
            best = best[: promising + int(credit)]
            self._explore_credit = credit - (len(best) - promising)
        return [self._pop(name) for _, _, name in best]

    def rescore(self, count: int, touched: Iterable[str], judge: Callable[[list[Queued]], list[int]]) -> None:
        """Offer `count` URLs for new priorities: half from the domains just touched, the rest from any."""
        most = max(count // 8, 1)
        preferred = [name for name in dict.fromkeys(touched) if name in self._waiting][:most]
        drawn = self._random.sample(list(self._waiting), min((most + 1) // 2, len(self._waiting)))
        offers: dict[str, list[Queued]] = {}
        for names in (preferred, drawn):
            for name in names:
                if name not in offers:
                    offers[name] = self._waiting[name].sweep(math.ceil(count / 2 / len(names)))
        priorities = iter(judge([entry for entries in offers.values() for entry in entries]) if offers else ())
        for name, entries in offers.items():
            self._move(self._waiting[name], [(entry, next(priorities)) for entry in entries])

    @staticmethod
    def _move(domain: _Domain, rescored: list[tuple[Queued, int]]) -> None:
        moved = [(entry, priority) for entry, priority in rescored if priority != entry.priority]
        leaving = {entry.url for entry, _ in moved}
        for level in {entry.priority for entry, _ in moved}:
            if staying := deque(entry for entry in domain.lists.pop(level) if entry.url not in leaving):
                domain.lists[level] = staying
        for entry, priority in moved:
            domain.lists[priority].append(replace(entry, priority=priority))

    def _pop(self, name: str) -> Queued:
        domain = self._waiting[name]
        entry = domain.pop(max(domain.lists))
        domain.waiting_since = next(self._turns)
        if not domain.lists:
            del self._waiting[name]
        return entry
