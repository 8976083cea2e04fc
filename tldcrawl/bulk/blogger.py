"""Blogger's Atom feed of posts as a `Source`, on blogspot.com or under a blog's own domain.

The feed lists the newest post first, and often gives fewer than were asked for. So each request starts after the
entries that came, until `totalResults` is reached. The feed's own `next` link is not followed: it leads to blogger.com.
"""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Collection, Mapping
from xml.etree.ElementTree import Element, ParseError, fromstring

from tldcrawl import urls
from tldcrawl.bulk.source import Batch, Paging, Post, Skip, day_of, head_links
from tldcrawl.http.codings import decoded_body
from tldcrawl.records import Capture, Flag
from tldcrawl.text.cleaning import clean
from tldcrawl.text.feeds import feed_links
from tldcrawl.text.html.blocks import segment

_PAGING = Paging(
    "&max-results={size}&start-index={position}", (150, 50, 25, 5, 1), size_after_skip=25, last_position=1_000_000
)
_FROM_FIRST = _PAGING.request("", _PAGING.sizes[0], 1)
_SLACK_SECONDS = 86_400  # for clocks, caches, and posts that appeared while a request was under way

_PATH = "/feeds/posts/default"
_FEED = f"{_PATH}?redirect=false"  # or else a blog may send us to FeedBurner, which has only the newest posts
_EDITING_FEED = re.compile(r"https?://\w+\.blogger\.com/feeds/\d+/posts/default")
_REQUEST = re.compile(
    rf"(?P<start>(?P<origin>https?://[^/]+){re.escape(_FEED)}(?:&orderby=updated&updated-min=[0-9TZ:-]+)?)"
    r"&max-results=(?P<size>[1-9][0-9]{0,2})&start-index=(?P<index>[1-9][0-9]{0,8})"
)
_ATOM = "{http://www.w3.org/2005/Atom}"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(?:[0-8]|1[124-9]|2[0-9]|3[01]);")
_FEED_FOOTER = re.compile(r"""<div class=["']blogger-post-footer["']>""")  # what the owner adds to each entry
_JUMP_LINK = re.compile(r"""href=["']([^"'#<>]{1,2000})#more["']""")
_JUMP_LINK_CHARACTERS = 2500


def first_requests(capture: Capture) -> tuple[str, ...]:
    if capture.status != 200 or not (page := urls.absolute(capture.url)) or not _names_feed(capture):
        return ()
    return (f"{urls.origin(page)}{_FEED}{_FROM_FIRST}",)


def is_request(url: str) -> bool:
    return _FEED in url and _REQUEST.fullmatch(url) is not None


def read(answer: Capture, limit_bytes: int) -> Batch:
    if not (request := _REQUEST.fullmatch(answer.url)):
        return Batch(refusal="not a request for posts")
    if answer.status != 200:
        return Batch(refusal=f"status {answer.status}")
    start, size, index = request["start"], int(request["size"]), int(request["index"])
    body, cut = decoded_body(answer, limit_bytes)
    if cut or answer.truncated:  # the blog's sitemap lists a post that is passed over
        return _PAGING.too_large(start, size, index) if b"<entry" in body else Batch(refusal="not a list of posts")
    if (feed := _parsed(body)) is None:
        return Batch(refusal="not a list of posts")
    entries = feed.findall(f"{_ATOM}entry")
    if entries and _number(feed, "startIndex") not in (None, index):
        return Batch(refusal="it gives the same posts for every request")
    results = [_post(entry, request["origin"]) for entry in entries]
    if results and all(result in (Skip.SUMMARY, Skip.OTHER_SITE) for result in results):
        return Batch(refusal="it gives only summaries" if Skip.SUMMARY in results else "its posts are on another site")
    public = (one for one, result in zip(entries, results, strict=True) if result in (Skip.NO_TEXT, Skip.SUMMARY))
    total = _number(feed, "totalResults")
    goes_on = entries and (total is None or index + len(entries) <= total)
    size = _PAGING.grown(size, index - 1, len(entries), len(answer.body))
    return Batch(
        tuple(result for result in results if isinstance(result, Post)),
        Counter(result for result in results if isinstance(result, Skip)),
        _PAGING.request(start, size, index + len(entries)) if goes_on else None,
        skipped_urls=tuple(filter(None, map(_address, public))),
    )


def post_urls(body: bytes) -> list[str] | None:
    """An entry's address comes after its text, so an answer that was cut off may not name its last post."""
    if body.rfind(b"<entry") > body.rfind(b"</entry>"):
        return None
    return [link.target for link in feed_links(body.decode("utf-8", "replace"), "http://invalid/", follow=True)]


def requests_for_new(answered: Mapping[str, float]) -> tuple[str, ...]:
    """What was updated since a list was last begun, which takes in backdated posts. Blogger ignores `updated-min`
    unless the order is by that date."""
    requests = (request for url in answered if (request := _REQUEST.fullmatch(url)) and request["index"] == "1")
    begun = {request["origin"]: answered[request[0]] for request in sorted(requests, key=lambda one: answered[one[0]])}
    days = {origin: time.strftime("%Y-%m-%d", time.gmtime(then - _SLACK_SECONDS)) for origin, then in begun.items()}
    return tuple(
        f"{origin}{_FEED}&orderby=updated&updated-min={day}T00:00:00Z{_FROM_FIRST}" for origin, day in days.items()
    )


def robots_tags_of(page: Capture, opt_outs: Collection[Flag]) -> set[str]:
    """Blogger sends X-Robots-Tag if the owner has turned on custom tags. Each post can then have its own `noindex`,
    which the feed does not tell. That matters unless the blog has opted out anyway."""
    is_custom = page.header("X-Robots-Tag") and Flag.NOINDEX not in opt_outs and _names_feed(page)
    return {"Blogger, with custom robots tags,"} if is_custom else set()


def _names_feed(page: Capture) -> bool:
    own = {f"{urls.host(url)}{_PATH}"} if (url := urls.absolute(page.url)) else set()
    links = (urls.absolute(href, url or "") or "" for _, href in head_links(page, "/posts/default"))
    return any(link.partition("://")[2] in own or _EDITING_FEED.fullmatch(link) for link in links)


def _parsed(body: bytes) -> Element | None:
    """None unless it is an Atom feed. One with a DTD is not Blogger's, and its entities are never expanded."""
    text = _NOT_XML.sub("", body.decode("utf-8-sig", "replace")).lstrip()
    try:
        feed = None if "<!ENTITY" in text else fromstring(text)
    except ParseError:
        return None
    return feed if feed is not None and feed.tag == f"{_ATOM}feed" else None


def _number(feed: Element, name: str) -> int | None:
    text = feed.findtext(f"{{*}}{name}", "").strip()
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else None


def _post(entry: Element, site: str) -> Post | Skip:
    if (url := _address(entry)) is None:
        return Skip.MALFORMED
    if urls.origin(url) != site:
        return Skip.OTHER_SITE
    if (content := entry.findtext(f"{_ATOM}content")) is None:
        return Skip.SUMMARY
    html = _FEED_FOOTER.split(content, maxsplit=1)[0]
    # A feed that stops at the jump break ends such a post with a link to the rest.
    if url in (urls.canonical(href, url) for href in _JUMP_LINK.findall(html[-_JUMP_LINK_CHARACTERS:])):
        return Skip.SUMMARY
    if not segment(html).texts:
        return Skip.NO_TEXT
    return Post(url, clean(entry.findtext(f"{_ATOM}title", "")), html, day_of(entry.findtext(f"{_ATOM}published")))


def _address(entry: Element) -> str | None:
    links = (link for link in entry.findall(f"{_ATOM}link") if link.get("rel", "alternate") == "alternate")
    return next((urls.canonical(link.get("href", "")) for link in links), None)
