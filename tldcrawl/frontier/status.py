"""What the frontier tells an operator about the crawl, a domain, a site or a URL."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from tldcrawl.http.robots import Robots


class Aside(StrEnum):
    """Why a URL is out of the queue, though kept."""

    FAILED = "failed"  # five attempts failed
    SUSPENDED = "parked"  # its site failed five times in a row
    BARREN = "barren"  # its kind of page, or its domain, stopped giving new text
    REDUNDANT = "redundant"  # links of its family gave neither text of their own nor new pages
    TWIN = "twin"  # the same page is fetched under another name of its site
    EXCLUDED = "excluded"  # by a curator's pattern
    BUDGET = "budget"  # its domain has had all the pages that it may
    DROPPED = "dropped"  # the strategy gave its domain up
    BLOCKED = "blocked"
    ABROAD = "abroad"  # its foreign site or section showed no wanted text in its trial
    TRIAL = "trial"  # its foreign site waits for a trial; these count as queued
    WAITING = "waiting"  # for its site's robots.txt; these count as queued


STILL_QUEUED = (Aside.WAITING, Aside.TRIAL)


@dataclass(frozen=True)
class WorkerReport:
    """What a running worker last said of itself."""

    name: str
    held: int  # leases
    pages_per_second: float
    waiting: str  # why it takes no leases, if the reason is its own: the disk, Redis's memory, the network


@dataclass(frozen=True)
class DomainState:
    """A registrable domain's queue, yield and pace."""

    name: str
    queued: int
    pages: int
    size_bytes: int
    new_words: int
    delay_seconds: float  # the longest of the crawl's delay, Crawl-delay and `slow`
    wait_seconds: float  # until it may be sent the next request
    blocked: tuple[str, ...]  # hosts
    rest_seconds: float  # left of a rest that Retry-After or a failure began
    slow_seconds: float
    spilled: int  # the part of `queued` that is on disk
    is_dropped: bool

    def block_over(self, host: str) -> str:
        """The blocked name that covers a host, or the empty string."""
        return next((name for name in self.blocked if f".{host.rstrip('.')}".endswith(f".{name}")), "")


@dataclass(frozen=True)
class SiteState:
    """An origin's robots.txt, and whether it is answering."""

    origin: str
    robots: Robots | None  # None until its robots.txt has answered
    gate: str  # empty, `asking`, `resting` or `parked`; see lua/sites.lua
    failures: int
    reason: str
    wait_seconds: float  # until a site that rests or is suspended is tried again


@dataclass(frozen=True)
class Position:
    """Where in the frontier a URL is."""

    aside: Aside | None = None
    ahead: int = 0  # of it in its domain's queue
    referrer: str = ""  # of one that is set aside


@dataclass(frozen=True)
class Missing:
    """An estimate, from random samples, of the pages with text among the URLs that the judge has set aside."""

    pages: int = 0
    sites: dict[str, int] = field(default_factory=dict)  # by domain: the first 1,000, without those that round to 0
    among: int = 0  # URLs that are set aside as barren, redundant or twin
    unsampled: int = 0  # those of them whose family has had no sample, and which the estimate leaves out


@dataclass(frozen=True)
class Snapshot:
    """The whole frontier at one moment."""

    is_paused: bool
    is_drained: bool  # nothing is left to fetch
    epoch: int  # grows with each worker that joins and each batch of acknowledgements
    audits: dict[str, int]  # for each crawl folder's id, the epoch of its last audit that found nothing missing
    delay_seconds: float
    hold_seconds: float  # left of the delay that follows a restart of Redis
    workers: list[WorkerReport]
    counts: dict[str, int]
    leased: int
    domains: int  # that have something queued
    due_domains: int
    next_due_seconds: float | None
    resting_sites: int
    suspended_sites: int
    longest_queues: list[str]  # domains
    richest: list[str]  # the domains with the most new words
    next_domain: str  # the first to fall due, of those that are not yet
    next_site: str  # the first whose robots.txt is asked for again
    is_rationing: bool  # a focused crawl has spent its budget for unpromising domains
    missing: Missing

    @property
    def is_finished(self) -> bool:
        """Drained, and audited since. A frontier that only version 1 has worked on has no audits."""
        return self.is_drained and (not self.audits or self.epoch in self.audits.values())

    @property
    def fetched(self) -> int:
        """Answered requests, other than for a site's rules."""
        return self.counts.get("fetched", 0)

    @property
    def queued(self) -> int:
        return self.counts.get("queued", 0) + sum(self.counts.get(f"aside:{reason}", 0) for reason in STILL_QUEUED)

    @property
    def stored_counts(self) -> dict[str, int]:
        """The counters, less the pages that were forgotten."""
        forgotten = self.group("forgotten")
        return {name: max(count - forgotten.get(name, 0), 0) for name, count in self.counts.items()}

    def group(self, name: str) -> dict[str, int]:
        return group(self.counts, name)


def group(counts: Mapping[str, int], name: str) -> dict[str, int]:
    """One group of counters, largest first: language, words, status, error, refused, unfollowed, flag or aside."""
    prefix = f"{name}:"
    found = [(key.removeprefix(prefix), n) for key, n in counts.items() if key.startswith(prefix) and n]
    return dict(sorted(found, key=lambda pair: (-pair[1], pair[0])))
