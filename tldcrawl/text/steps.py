"""The three steps from a response to what a crawl folder stores: extract, label, edges.

The crawl's item pipelines and `ingest` both call these, so a crawl's WARCs give that crawl's text, links and redirects.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tldcrawl import urls
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.http.codings import decoded_body
from tldcrawl.http.responses import has_challenge_header, redirect_target
from tldcrawl.records import NOT_PAGES, Capture, Flag, Kind, Link, Page
from tldcrawl.text.html.challenges import has_firewall_code
from tldcrawl.text.html.directives import read_directives
from tldcrawl.text.language import Identifier
from tldcrawl.text.page import PageOptions, Response, read_page, read_pages

BATCH_BYTES = 4_000_000  # of pages that are read together, each holding its tree until all are done
_CHALLENGE_STATUSES = (200, 202, 401, 403, 405, 429, 503)
_CHALLENGE_BYTES = 1 << 20
MENU_LINKS = 10  # a page with this many is the site's own, even if its form asks whether the reader is human


@dataclass(frozen=True, slots=True)
class Edges:
    """What one response adds to the link graph. All URLs are canonical."""

    source: str
    links: tuple[Link, ...] = ()
    redirect: str | None = None


def extract_all(responses: Iterable[Response], options: PageOptions) -> list[Page]:
    """The main text and the links of each response, under its canonical URL."""
    pages = read_pages(((_as_page(capture), opt_outs) for capture, opt_outs in responses), options)
    return [_unfollowed(page) if _is_challenge_page(page) else page for page in pages]


def extract(capture: Capture, options: PageOptions, site_opt_outs: frozenset[Flag] = frozenset()) -> Page:
    return extract_all([(capture, site_opt_outs)], options)[0]


def _as_page(capture: Capture) -> Capture:
    url = urls.canonical(capture.url) or capture.url  # a site may insist on a session id
    return capture if url == capture.url else replace(capture, url=url)


def _unfollowed(page: Page) -> Page:
    """To follow a challenge's links would be an attempt to pass it."""
    return replace(page, links=tuple(link._replace(follow=False) for link in page.links))


def inflated_bytes(capture: Capture, options: PageOptions) -> int:
    """What a response counts for towards `BATCH_BYTES`."""
    return max(len(capture.body), len(decoded_body(capture, options.max_page_bytes)[0]))


def revisit(capture: Capture, unchanged: Page, site_opt_outs: frozenset[Flag] = frozenset()) -> Page:
    """An earlier crawl's page, as the result of the response which says that it has not changed."""
    if (old := unchanged.document) is None:
        return unchanged
    if Flag.TDM_WAIVED in old.flags:  # perhaps in a meta tag, which this response does not repeat
        site_opt_outs -= {Flag.TDM_RESERVED}
    flags = tuple(sorted({*old.flags, *read_directives(capture, (), site_opt_outs).opt_outs}))
    record_id = (capture.place and capture.place.record_id) or old.id
    dated = replace(old, date=capture.date, first_seen=old.first_seen or old.date)
    return replace(unchanged, document=replace(dated, id=record_id, warc=capture.place, flags=flags))


def label_all(pages: Sequence[Page], identifier: Identifier) -> list[Page]:
    """Names the language of each document and paragraph. The languages of its TLD get the benefit of a doubt."""
    documents = [page.document for page in pages if page.document]
    labelled = iter(identifier.label_all(documents, [urls.tld(one.url) for one in documents]) if documents else ())
    return [Page(next(labelled), page.links) if page.document else page for page in pages]


def edges(capture: Capture, page: Page, takedowns: Takedowns) -> Edges:
    """A document's links, whether or not they may be fetched, or a redirect. None leads to what was taken down."""
    if page.document:
        kept = tuple(link for link in page.links if not takedowns.covers(link.target)) if takedowns else page.links
        return Edges(page.document.url, kept)
    source = urls.canonical(capture.url) or capture.url
    target = urls.canonical(location) if (location := redirect_target(capture)) else None
    is_edge = target and target != source and capture.kind not in NOT_PAGES and not takedowns.covers(target)
    return Edges(source, redirect=target if is_edge and not is_challenge(capture) else None)


def is_challenge(capture: Capture, page: Page | None = None) -> bool:
    """Whether the response is a firewall's bot challenge, whatever its status. Give the page if it is at hand."""
    if has_challenge_header(capture):
        return True
    if capture.status == 200 and page is not None:
        return _is_challenge_page(page)
    # Redirects and 404s are many, so they are parsed only if they hold a firewall's code.
    if capture.status in _CHALLENGE_STATUSES or has_firewall_code(decoded_body(capture, _CHALLENGE_BYTES)[0]):
        page = read_page(replace(capture, status=200, kind=Kind.PAGE), PageOptions(max_page_bytes=_CHALLENGE_BYTES))
    return page is not None and _is_challenge_page(page)


def _is_challenge_page(page: Page) -> bool:
    return page.document is not None and Flag.CHALLENGE in page.document.flags and len(page.links) < MENU_LINKS
