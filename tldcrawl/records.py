"""The records that pass from step to step."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

UNDETERMINED = "und"
RENDER_FAULT = "Tldcrawl-Render-Fault"  # a header of a rendered page: why the browser did not finish it


class Kind(StrEnum):
    """What a URL is fetched as. A link is a PAGE, a FEED or a SITEMAP. The frontier stores a kind as its place in this
    list, so a new one goes last."""

    ROBOTS = "robots"
    PAGE = "page"
    FEED = "feed"
    SITEMAP = "sitemap"
    TDMREP = "tdmrep"
    BULK = "bulk"  # many posts at once, from a site's own interface
    REQUISITE = "requisite"  # a style sheet, font, script or picture of a page
    RENDER = "render"  # a round of a stored page in the browser, for which no request is sent
    RESOURCE = "resource"  # a script or data that the browser asked for
    LICENSE = "license"  # an RSL licence that robots.txt names


SITE_RULES = frozenset({Kind.ROBOTS, Kind.TDMREP})
SERVING_PAGES = frozenset({Kind.REQUISITE, Kind.RENDER, Kind.RESOURCE})
"""The kinds that a page needs beyond its HTML. They are exempt from the rules that choose among pages."""
NOT_PAGES = SITE_RULES | {Kind.REQUISITE, Kind.RESOURCE, Kind.LICENSE}
"""The kinds whose responses give no document, link or redirect."""


class Flag(StrEnum):
    """What is wrong with a document or a paragraph, or what its publisher asks. Flagged text is kept."""

    DUPLICATE = "duplicate"
    TRUNCATED = "truncated"
    BROKEN = "broken"
    GARBLED = "garbled"  # a file's fonts do not say which letters they draw
    SCANNED = "scanned"  # a file's pages are pictures of text
    HAS_SCANS = "has-scans"  # of a file whose other pages have text
    EXTRACTED = "extracted"  # by another tool, from a page whose headers and tags we have not seen
    OCR = "ocr"  # the text was recognised in pictures
    SOFT_404 = "soft-404"
    PARKED = "parked"
    CHALLENGE = "challenge"
    NEEDS_JAVASCRIPT = "needs-javascript"
    RENDER_FAILED = "render-failed"
    MACHINE_TRANSLATED = "machine-translated"
    UNWANTED_ABROAD = "unwanted-abroad"  # `--abroad` met it outside the TLD, and it has no text in a wanted language
    SPAM = "spam"
    HAS_SPAM = "has-spam"  # of a document whose other paragraphs are sound
    ADULT = "adult"  # pornography
    NOAI = "noai"
    NOINDEX = "noindex"
    NOARCHIVE = "noarchive"
    TDM_RESERVED = "tdm-reserved"
    TDM_WAIVED = "tdm-waived"  # the page says that it reserves nothing, whatever its site's tdmrep.json says
    NO_AI_TRAINING = "no-ai-training"  # Content-Signal or Content-Usage, in robots.txt or as a header; or RSL
    DISALLOWED = "disallowed"  # by the site's newest robots.txt
    NO_AI_CRAWLERS = "no-ai-crawlers"  # robots.txt turns away a crawler that gathers training data, such as GPTBot
    UNREAD_LICENSE = "unread-license"  # the page or its site names an RSL licence that was not fetched


OPT_OUTS = frozenset({Flag.NOAI, Flag.NOINDEX, Flag.NOARCHIVE, Flag.TDM_RESERVED, Flag.NO_AI_TRAINING, Flag.DISALLOWED})
"""Flags that keep a document out of every export and out of the viewer."""
NO_TRAINING = frozenset({Flag.NO_AI_CRAWLERS, Flag.UNREAD_LICENSE})
"""Flags that keep it only out of exports that are made for training models."""
NOT_CONTENT = frozenset(
    {Flag.BROKEN, Flag.SOFT_404, Flag.PARKED, Flag.CHALLENGE, Flag.NEEDS_JAVASCRIPT, Flag.MACHINE_TRANSLATED, Flag.SPAM}
    | {Flag.GARBLED, Flag.SCANNED, Flag.UNWANTED_ABROAD}
)
"""Flags that keep a whole document out of a corpus."""


class Genre(StrEnum):
    """The kind of a page or a file."""

    ARTICLE = "article"  # news, a blog post, a story
    FORUM = "forum"  # a thread, or questions and answers
    DOCUMENTATION = "documentation"  # a manual or a reference
    SERVICE = "service"  # a company or an office presents itself
    PRODUCT = "product"  # one thing for sale
    LISTING = "listing"  # an index of articles or other pages
    COLLECTION = "collection"  # a shop's range of products
    DOCUMENT = "document"  # a PDF or a word processor's file: a law, a report, a letter
    SLIDES = "slides"  # a presentation


@dataclass(frozen=True, slots=True)
class WarcPlace:
    """Where a record is. In a crawl folder, `file` is relative to `warc/` and never ends in `.open`."""

    file: str
    offset: int
    length: int
    record_id: str = ""


@dataclass(frozen=True, slots=True)
class Capture:
    """One HTTP exchange, from a crawl or from an archive."""

    url: str
    date: str  # UTC, as 2026-01-31T12:00:00Z, with or without a fraction of a second
    status: int
    headers: tuple[tuple[str, str], ...]  # as served, in order, read as Latin-1
    body: bytes  # without chunking, but still in its Content-Encoding
    reason: str = ""
    protocol: str = "HTTP/1.1"
    request: bytes = b""  # as sent
    address: str = ""  # the server's IP address; empty behind a proxy
    truncated: str = ""  # why the body is cut, as WARC-Truncated says it: length, time or disconnect
    place: WarcPlace | None = None
    kind: str = Kind.PAGE  # what the crawl asked for
    site: str = ""  # of a site's rules: the origin that they are for, which after a redirect is not the URL's
    decoded: bytes | None = field(default=None, compare=False, repr=False)  # the whole body, if it has been inflated

    def header(self, name: str) -> str:
        """The first value of a header, or the empty string."""
        return next(iter(self.header_values(name)), "")

    def header_values(self, name: str) -> list[str]:
        name = name.lower()
        return [value for key, value in self.headers if key.lower() == name]

    @property
    def media_type(self) -> str:
        return self.header("Content-Type").partition(";")[0].strip().lower()


@dataclass(frozen=True, slots=True)
class Paragraph:
    """A block of a page's main text, with its language."""

    text: str  # NFC, one line, never empty
    language: str = UNDETERMINED
    confidence: float = 0.0
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Document:
    """The main text of one response: a line of `text/*.jsonl.gz`."""

    id: str
    url: str
    date: str
    title: str = ""
    paragraphs: tuple[Paragraph, ...] = ()
    language: str = UNDETERMINED
    script: str = "Zzzz"
    confidence: float = 0.0
    title_language: str = UNDETERMINED
    flags: tuple[str, ...] = ()
    size_bytes: int = 0  # of the body as it was served
    warc: WarcPlace | None = None
    published: str = ""  # YYYY-MM-DD, as the page states it
    license: str = ""  # an SPDX name, such as CC-BY-4.0
    genre: str = ""  # a Genre
    quality: float | None = None  # from 0 to 1; higher is more like natural running text
    decoded_bytes: int = 0  # of the body without its Content-Encoding; 0 if unknown
    first_seen: str = ""  # the date of an earlier capture of this same text, if the crawl knows of one

    @property
    def text(self) -> str:
        return "\n".join(paragraph.text for paragraph in self.paragraphs)

    @property
    def clean_paragraphs(self) -> tuple[Paragraph, ...]:
        """The paragraphs that are the site's own content."""
        if not NOT_CONTENT.isdisjoint(self.flags):
            return ()
        return tuple(paragraph for paragraph in self.paragraphs if not paragraph.flags)


class Link(NamedTuple):
    """A link found in a response. It is a tuple, since a page has hundreds and a dataclass is slower to make."""

    target: str  # canonical
    anchor: str = ""
    kind: Kind = Kind.PAGE
    follow: bool = True  # false under a page-wide nofollow, and in a block of spam
    # These three are filled only for a strategy that asks for them.
    before: str = ""  # about 100 characters of the page's text on each side
    after: str = ""
    region: tuple[int, ...] = ()  # the block elements round the link, outermost first, numbered within the page
    nofollow: bool = False  # by its own `rel`, which makes it less promising but does not forbid it
    modified: int = 0  # a sitemap's `lastmod`, in Unix time
    hreflang: str = ""  # the language tags, space-separated, under which the page names it as its alternate version


@dataclass(frozen=True, slots=True)
class Page:
    """What one response holds. Sitemaps and feeds have links but no document."""

    document: Document | None
    links: tuple[Link, ...] = ()


class Refusal(StrEnum):
    """Why a URL in scope was not fetched, where a rule decided it and no failure."""

    ROBOTS = "robots.txt"
    TOO_DEEP = "too deep"
    TOO_MANY_REDIRECTS = "too many redirects"
    STAND_IN = "stand-in"  # a page to which the site sent us while it refused another, which is tried again instead
    STRATEGY = "strategy"
    FORGOTTEN = "forgotten"
    NO_BULK = "no bulk"  # a request for posts, to a site that is now crawled as pages
    MIDDLEWARE = "middleware"  # a user's Scrapy component ignored the request, or put another in its place


class Outcome(StrEnum):
    """Whether an attempt at a URL sent a request, and whether a response came."""

    ANSWERED = "answered"  # a response came and is in the WARC, whatever its status
    FAILED = "failed"  # a request was tried, and no response came
    UNSENT = "unsent"  # no request was sent: the URL was refused, did not resolve, or is stored without one


class Change(StrEnum):
    """How a page that was asked for again compares with its last capture."""

    UNCHANGED = "unchanged"
    CHANGED = "changed"  # its text or its opt-outs
    LISTS_NEWS = "lists news"  # a front page or a section that shows new stories
    GONE = "gone"


@dataclass(frozen=True, slots=True)
class Fetch:
    """One attempt at one URL: a line of `log/*.jsonl.gz`."""

    url: str
    outcome: Outcome
    started: float  # Unix time
    ended: float
    kind: str = Kind.PAGE
    depth: int = 0
    status: int = 0
    reason: str = ""  # why it failed or was unsent
    size_bytes: int = 0
    address: str = ""
    worker: str = ""
    warc: WarcPlace | None = None
    document: str = ""  # the id of its document, if it has one
    language: str = ""
    new_characters: int = 0  # clean text that the crawl had not seen
    new_words: int = 0
    links: int = 0  # rows written to `links/`
    referrer: str = ""  # the page, sitemap or redirect that led to it
    version: int = 2  # of the line; under version 1, a firewall's challenge could count as an answer
    change: str = ""  # a Change, if an earlier round or crawl has the page

    @property
    def is_answer(self) -> bool:
        """Whether the response is the URL's own, and not an error after which it is tried again.

        A post that came in bulk has one without a request, and so has a page that its sitemap calls unchanged.
        """
        return (self.outcome == Outcome.ANSWERED or self.warc is not None) and not self.reason
