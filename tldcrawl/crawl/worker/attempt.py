"""One lease on its way through a worker. It is also the item that the pipelines see."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from tldcrawl.frontier.queue import Lease
from tldcrawl.http.robots import Robots
from tldcrawl.records import Capture, Link, Page

if TYPE_CHECKING:
    from tldcrawl.archive.warc import EarlierCapture
    from tldcrawl.fetch.dns import Route


class Fault(Enum):
    """Why a lease gave no usable response."""

    REFUSED = auto()  # a rule forbids the URL
    UNRESOLVED = auto()
    PRIVATE = auto()  # the name is that of a private address
    UNANSWERED = auto()
    UNREADABLE = auto()  # a pipeline raised an error
    WITHDRAWN = auto()  # the worker stops, is paused or must wait; the URL goes back as it was


class FetchError(Exception):
    def __init__(self, fault: Fault, reason: str, rest_seconds: float = 0) -> None:
        super().__init__(reason)
        self.fault, self.reason, self.rest_seconds = fault, reason, rest_seconds


@dataclass(slots=True, eq=False, repr=False)
class Job:
    lease: Lease
    robots: Robots | None = None
    route: Route | None = None
    earlier: EarlierCapture | None = None  # the same URL in an earlier crawl
    is_revoked: bool = False
    is_slow_to_resolve: bool = False
    is_finished: bool = False
    started: float = field(default_factory=time.time)
    ended: float = 0.0
    ended_monotonic: float | None = None  # None unless a connection was tried
    error: FetchError | None = None
    capture: Capture | None = None
    page: Page = field(default=Page(None))
    links: tuple[Link, ...] = ()  # for the link graph
    redirect: str | None = None  # canonical

    @property
    def url(self) -> str:
        return self.lease.entry.url

    def __repr__(self) -> str:
        return f"<Job {self.url}>"
