"""What a source of posts must do, the records that it gives, and what sources share."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from typing import Protocol

from tldcrawl.http.codings import decoded_body
from tldcrawl.records import Capture, Flag
from tldcrawl.text.html.blocks import segment

_HEAD_BYTES = 1 << 19  # themes put their whole style sheet in the head
_LIGHT_BYTES = 1 << 19  # on the wire: half the default size limit, and what 9 kB/s gives within the default timeout
_LINK_TAG = re.compile(rb"<link\s[^<>]{0,2000}>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Post:
    """One article, as an interface gives it."""

    url: str  # canonical, and on the site of the interface
    title: str  # text, on one line
    html: str  # the content alone, without the theme
    published: str = ""  # YYYY-MM-DD
    opt_outs: frozenset[Flag] = frozenset()  # those that the interface tells for this one post
    seo_plugins: frozenset[str] = frozenset()  # whose opt-outs it would tell


class Skip(StrEnum):
    """Why an entry of an answer gives no post. Its page can still be crawled like any other."""

    PROTECTED = "protected"
    OTHER_SITE = "on another site"
    NO_TEXT = "no text"  # its page is made by a template or a page builder
    UNRENDERED = "unrendered"  # it has page breaks or shortcodes, so only its page tells what the public sees
    SUMMARY = "summary"  # the owner lets the interface give only its start
    TOO_LARGE = "too large"
    MALFORMED = "malformed"


@dataclass(frozen=True, slots=True)
class Batch:
    """What one answer holds."""

    posts: tuple[Post, ...] = ()
    skipped: Mapping[Skip, int] = field(default_factory=dict)
    next_request: str | None = None  # None at the end, and after a refusal
    refusal: str = ""  # why the response is no list of posts; empty if it is one
    skipped_urls: tuple[str, ...] = ()  # the skipped posts whose public pages may have text


@dataclass(frozen=True, slots=True)
class Paging:
    """How an interface is asked for so many posts from a position in its list."""

    query: str  # with `{size}` and `{position}`
    sizes: tuple[int, ...]  # posts in an answer, from the most that it gives down to 1
    size_after_skip: int
    last_position: int

    def request(self, start: str, size: int, position: int) -> str | None:
        return start + self.query.format(size=size, position=position) if position <= self.last_position else None

    def grown(self, size: int, position: int, count: int, wire_bytes: int) -> int:
        """The size to ask for after a whole answer with `count` posts from `position`.

        A size below the largest means that a larger answer was cut. So that this does not repeat, a larger one must
        promise to be light, and waits for a multiple of its size, by when the posts that were cut are mostly past.
        """
        light = (one for one in self.sizes if one * wire_bytes <= _LIGHT_BYTES * count)
        return max([size, *(one for one in light if (position + count) // one > position // one)])

    def too_large(self, start: str, size: int, position: int, is_last: bool = False, url: str = "") -> Batch:
        """Asks for fewer posts, or passes over one that is too large alone, whose page is at `url` if that is known."""
        if size > 1:
            return Batch(next_request=self.request(start, max(one for one in self.sizes if one < size), position))
        following = None if is_last else self.request(start, self.size_after_skip, position + 1)
        return Batch(skipped={Skip.TOO_LARGE: 1}, next_request=following, skipped_urls=(url,) if url else ())


class Source(Protocol):
    """A kind of bulk interface. All its state is in its URLs, so an answer in an archive can be read alone."""

    def first_requests(self, capture: Capture) -> tuple[str, ...]:
        """Where to start, if the response advertises an interface on its own site; else nothing."""

    def is_request(self, url: str) -> bool:
        """Whether this source makes such a URL."""

    def read(self, answer: Capture, limit_bytes: int) -> Batch:
        """Reads the response to one of this source's requests. No response raises.

        One that was cut, or decodes to more than the limit, gives no posts, and a next request that asks for fewer.
        """

    def post_urls(self, body: bytes) -> list[str] | None:
        """The canonical URL of every post of which a decoded answer holds anything, skipped or cut off or not.

        None if it holds text of a post that it does not name.
        """

    def requests_for_new(self, answered: Mapping[str, float]) -> tuple[str, ...]:
        """Where to start on the posts that are new since these requests were last answered, at these Unix times."""


def head_links(page: Capture, holding: str) -> list[tuple[str, str]]:
    """The `rel` and `href` of each `<link>` tag that holds some text. Most pages have none, and are not parsed."""
    if "html" not in page.media_type or holding.encode() not in (head := decoded_body(page, _HEAD_BYTES)[0]):
        return []
    tags = b"".join(tag for tag in _LINK_TAG.findall(head) if holding.encode() in tag)
    links = segment(tags.decode("utf-8", "replace")).head_links
    return [(link.get("rel") or "", href) for link in links if (href := link.get("href"))]


def day_of(moment: object) -> str:
    """The day by the site's own clock, which is the one that its pages show."""
    try:
        return date.fromisoformat(moment[:10]).isoformat() if isinstance(moment, str) else ""
    except ValueError:
        return ""
