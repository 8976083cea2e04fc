"""What passes between the frontier and a worker: a lease, and the acknowledgement that ends it."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.evidence import Evidence

LeaseId = tuple[str, int]


class Addition(NamedTuple):
    """A URL to queue."""

    entry: Entry
    at_front: bool = False
    even_if_seen: bool = False
    is_tentative: bool = False  # on a foreign site, and to be queued only if that has something admitted


class SiteNote(StrEnum):
    """What workers can remember about a site. The frontier keeps each note, and gives it with the site's leases."""

    COOKIES = "cookies"
    BULK = "bulk"  # what is known of its bulk interface
    HAS_ALL_POSTS = "has_all_posts"  # that interface has been read to its end
    MOVED_FROM = "moved_from"  # its earlier origin, which a round has found redirecting to it
    OVERFLOWED = "overflowed"  # the last round in which one of its sitemaps had dropped all known pages
    PAGING = "paging"  # the new stories on the last page of the list that a round is following


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to send one request to a domain."""

    domain: str
    serial: int
    entry: Entry
    robots: bytes = b""  # the site's `Robots.rules`; empty if its robots.txt has never answered
    tdmrep: bytes = b""  # its `TdmRep.rules`
    notes: Mapping[SiteNote, bytes] = field(default_factory=dict)
    delay_seconds: float = 0  # the crawl's
    site_delay_seconds: float = 0  # the domain's Crawl-delay, or what `slow` gave it
    failure: str = ""  # why the site of a bare seed never answered. With such a lease no request is sent
    moved_to: str = ""  # the origin to which its section has been redirecting. With such a lease no request is sent

    @property
    def id(self) -> LeaseId:
        return self.domain, self.serial


@dataclass(frozen=True, slots=True)
class Answered:
    """The URL gave a response of its own, whatever the status, and is done with."""

    size_bytes: int = 0
    is_denied: bool = False  # the status was 403, which may be a ban
    redirect: str = ""  # its target
    is_temporary: bool = False  # of a redirect


@dataclass(frozen=True, slots=True)
class RulesRead:
    """The URL gave a site's robots.txt or tdmrep.json."""

    rules: bytes | None  # None if they could not be read
    crawl_delay_seconds: float = 0
    is_denied: bool = False  # the status was 403


class Blame(StrEnum):
    """What a failure counts against. Each is a function in `lua/acknowledge.lua`."""

    CONNECTION = "again"  # the URL is tried again at once
    PAGE = "broken"  # the site is well
    SITE = "failed"
    FIREWALL = "challenged"  # it answered in the site's place
    SITE_FOR_GOOD = "hopeless"  # the site is suspended at once
    PAGE_FOR_GOOD = "futile"  # the URL is set aside at once


@dataclass(frozen=True, slots=True)
class Failed:
    """The URL gave no usable response. It is tried again, or else set aside."""

    blame: Blame
    reason: str
    original: Entry | None = None  # a URL that redirected here, and takes the leased one's place
    unseen: tuple[str, ...] = ()  # the seen keys of those on the way from it, which may be queued again


@dataclass(frozen=True, slots=True)
class Postponed:
    """The work goes on after a pause, with this entry in the leased one's place."""

    entry: Entry
    seconds: float


class Passed(StrEnum):
    """What becomes of a URL that has neither answered nor failed. Each is a function in `lua/acknowledge.lua`."""

    SKIPPED = "skipped"  # done with, since a rule refuses it
    RETURNED = "returned"  # to be tried again, with nothing counted against it
    GUESSED = "guessed"  # a bare seed, to be suspended now that another address for it is queued
    EXCLUDED = "excluded"  # by a curator's pattern, since it was queued
    REDUNDANT = "redundant"  # a list of stories that a round of `update` finds by other lists
    MOVED = "moved"  # put last, now that it is queued under the name to which its section has moved


Ending = Answered | RulesRead | Failed | Postponed | Passed
"""How a lease ended, which decides what the frontier does with its URL."""


@dataclass(frozen=True, slots=True)
class Gain:
    """What the pages of one lease added to the crawl."""

    documents: int = 0
    new_words: int = 0
    text_hashes: Collection[int] = ()
    needs_javascript: bool = False
    passed_documents: Collection[int] = ()  # hashes of linked files' URLs. One in a site's menu is counted once


@dataclass(frozen=True, slots=True)
class Standing:
    """What the strategy says of a page's domain: see its `Verdict`."""

    bonus: int | None = None
    drop: bool = False


@dataclass(frozen=True, slots=True)
class Ack:
    """The acknowledgement of a lease: how it ended, and the URLs that it led to."""

    lease: Lease
    ending: Ending
    ended: float | None = None  # by time.monotonic; None if no request was tried
    rest_seconds: float = 0  # the domain is left alone for this long
    additions: Sequence[Addition] = ()
    covered: Sequence[str] = ()  # other URLs whose pages it stored, and which are not to be fetched
    notes: Mapping[SiteNote, bytes] = field(default_factory=dict)  # an empty one is removed
    gain: Gain = Gain()
    evidence: Evidence | None = None  # of an answer
    standing: Standing = Standing()
    counts: Mapping[str, int] = field(default_factory=dict)  # for `status`; the frontier only adds them up
