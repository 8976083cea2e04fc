"""The frontier as a worker uses it: add, lease, renew, acknowledge. `lua/domains.lua` argues the invariant."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from tldcrawl import urls
from tldcrawl.frontier.connection import PREFIX, Connection
from tldcrawl.frontier.entries import Entry, url_hash
from tldcrawl.http.robots import Robots
from tldcrawl.ordering.strategy import Focus

BATCH = 250  # entries in one step, which keeps it near 10 ms even if each is for another domain
_SORTED_TOGETHER = 50_000
T = TypeVar("T")


def batches(values: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def milliseconds(seconds: float) -> int:
    return math.ceil(seconds * 1000)


class Addition(NamedTuple):
    entry: Entry
    at_front: bool = False
    even_if_seen: bool = False


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to send one request to a domain."""

    domain: str
    serial: int
    entry: Entry
    rules: bytes  # the site's `Robots.rules`; empty if its robots.txt has never answered


@dataclass(frozen=True, slots=True)
class Offer:
    leases: list[Lease]
    wait_seconds: float  # until another domain is due
    is_finished: bool


class Ending(StrEnum):
    DONE = "done"
    ROBOTS = "robots"  # done, and it gave the site's rules
    RETURNED = "returned"  # to be tried again, with nothing counted against it
    BROKEN = "broken"  # the page failed, but its site is well
    FAILED = "failed"


class Harvest(StrEnum):
    TEXT = "text"
    NOTHING = "nothing"
    DETOUR = "detour"  # a redirect within the domain
    ELSEWHERE = "elsewhere"  # a redirect out of it


@dataclass(slots=True)
class Ack:
    """How a lease ended."""

    lease: Lease
    ending: Ending
    ended: float | None = None  # by time.monotonic; None if no request was tried
    rest_seconds: float = 0  # the domain asked for this long a rest
    reason: str = ""
    is_hopeless: bool = False  # park the site at once
    robots: Robots | None = None
    harvest: Harvest | None = None
    is_document: bool = False
    size_bytes: int = 0
    new_words: int = 0
    text_hashes: Collection[int] = ()
    bonus: int | None = None
    drop: bool = False
    additions: list[Addition] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)


class Frontier:
    """One worker's handle. Every call may raise `RedisAwayError`, and is safe to repeat after it."""

    def __init__(self, connection: Connection, worker: str, lease_seconds: float) -> None:
        self.connection, self.worker, self.lease_seconds = connection, worker, lease_seconds
        self._serial = 0

    def join(self, delay_seconds: float, trap_patience: int, probe_seconds: float) -> float:
        """Sets the rules for all workers. Gives the delay, which is longer than asked if a running worker's is.

        The first worker of a run also has every parked site probed.
        """
        rules = {
            "delay": milliseconds(delay_seconds),
            "patience": trap_patience,
            "probe_wait": milliseconds(probe_seconds),
        }
        delay, has_company = self.connection.step("join", rules)
        while not has_company and self.connection.step("probe_parked", BATCH):
            pass
        return float(delay / 1000)

    def renew(self, leases: Iterable[Lease], report: Mapping[str, object]) -> set[tuple[str, int]]:
        """Keeps these leases for `lease_seconds`, and gives up any others. Gives those not to be used after all."""
        call = {
            "worker": self.worker,
            "lease_time": milliseconds(self.lease_seconds),
            "leases": [(lease.domain, lease.serial) for lease in leases],
            "report": report,
        }
        return {(domain.decode(), serial) for domain, serial in self.connection.step("renew", call)}

    def lease(self, most: int, focus: Focus, longest_wait_seconds: float = 1) -> Offer:
        self._serial += 1
        share = min(max(focus.explore_share, 0), 0.99)
        call = {
            "worker": self.worker,
            "serial": self._serial,
            "most": most,
            "floor": int(focus.floor),
            "earning": float(share / (1 - share)),
            "longest_wait": milliseconds(longest_wait_seconds),
        }
        rows, wait, is_finished = self.connection.step("lease", call)
        leases = [
            Lease(domain := name.decode(), self._serial, Entry.unpack(domain, packed), rules or b"")
            for name, packed, rules in rows
        ]
        return Offer(leases, wait / 1000, is_finished)

    def acknowledge(self, acks: Iterable[Ack]) -> list[Ack]:
        """Ends leases and queues their links. Gives those whose lease had been lost: their URLs are fetched again."""
        stale: list[Ack] = []
        batch: list[tuple[Ack, list[Addition]]] = []
        weight = 0
        for ack in acks:
            additions = ack.additions
            if len(additions) > BATCH:
                add(self.connection, additions)
                additions = []
            batch.append((ack, additions))
            if (weight := weight + 5 + len(additions) + len(ack.text_hashes) // 4) >= BATCH:
                stale += self._acknowledge(batch)
                batch, weight = [], 0
        return stale + self._acknowledge(batch) if batch else stale

    def _acknowledge(self, batch: list[tuple[Ack, list[Addition]]]) -> list[Ack]:
        call = {"worker": self.worker, "acks": [_ack_fields(ack, additions) for ack, additions in batch]}
        return [batch[number][0] for number in self.connection.step("acknowledge", call)]

    def leave(self) -> None:
        self.connection.step("leave", self.worker)

    def unseen_text(self, hashes: Iterable[int]) -> set[int]:
        texts = batches(map(str, hashes), 8 * BATCH)
        return {int(unseen) for some in texts for unseen in self.connection.step("unseen_text", some)}

    def probe(self, origin: str) -> None:
        """Queues a site's robots.txt, to learn whether it can be reached."""
        self.connection.step("probe", origin)

    def reserve_address(self, address: str, interval_seconds: float, longest_wait_seconds: float) -> tuple[bool, float]:
        """Whether a start on this IP address is reserved, and the wait: until that start, or until asking again."""
        call = {
            "address": address,
            "interval": interval_seconds * 1000,
            "longest_wait": milliseconds(longest_wait_seconds),
        }
        is_reserved, wait = self.connection.step("reserve_address", call)
        return is_reserved, wait / 1000

    def drain_start_urls(self, queue: Callable[[list[str]], object]) -> None:
        """Hands on what others pushed to scrapy-redis's list, and removes it only afterwards."""
        with self.connection.reaching() as client:
            while pushed := client.lrange(f"{PREFIX}start_urls", 0, BATCH - 1):
                queue([url.decode(errors="replace") for url in pushed])
                self.connection.step("take_start_urls", pushed)


def add(connection: Connection, additions: Iterable[Addition]) -> int:
    """Queues the URLs that the crawl has not seen, and says how many there were."""
    added = 0
    for many in batches(map(_addition_fields, additions), _SORTED_TOGETHER):
        many.sort(key=lambda fields: fields[0])  # a step's cost is mostly that of the domains it touches
        added += sum(connection.step("add", some) for some in batches(many))
    return added


def _addition_fields(addition: Addition) -> tuple[str, bytes, str, bool]:
    url = addition.entry.url
    domain = urls.domain(url)
    return domain, addition.entry.pack(domain), "" if addition.even_if_seen else str(url_hash(url)), addition.at_front


def _ack_fields(ack: Ack, additions: list[Addition]) -> dict[str, Any]:
    fields = {
        "domain": ack.lease.domain,
        "serial": ack.lease.serial,
        "ending": ack.ending,
        "was_sent": ack.ended is not None,
        # An age, not a time, since machines' clocks differ. The call's own latency only lengthens the gap.
        "age": 0 if ack.ended is None else int((time.monotonic() - ack.ended) * 1000),
        "rest": milliseconds(ack.rest_seconds),
        "reason": ack.reason,
        "is_hopeless": ack.is_hopeless,
        "harvest": ack.harvest,
        "is_document": ack.is_document,
        "bytes": ack.size_bytes,
        "new_words": ack.new_words,
        "text": list(map(str, ack.text_hashes)),
        "bonus": ack.bonus,
        "drop": ack.drop,
        "additions": list(map(_addition_fields, additions)),
        "counts": ack.counts,
    }
    if ack.robots:
        fields["rules"] = ack.robots.rules
        fields["crawl_delay"] = milliseconds(ack.robots.crawl_delay_seconds)
        fields["is_own_too"] = urls.path_and_query(ack.lease.entry.url) == "/robots.txt"
    return fields
