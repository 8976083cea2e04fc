"""Pages, feeds and sitemaps: one request, whose response is stored and whose links are followed."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from tldcrawl import urls
from tldcrawl.crawl.config.scope import EXCLUDED
from tldcrawl.crawl.config.seeds import next_guess
from tldcrawl.crawl.items import PageItem
from tldcrawl.crawl.worker.kinds.contract import Exchange, Result, Stored, Work
from tldcrawl.crawl.worker.kinds.cookies import cookie_headers, cookie_notes
from tldcrawl.crawl.worker.kinds.failures import failure_of
from tldcrawl.crawl.worker.kinds.find_subresources import with_subresources
from tldcrawl.crawl.worker.kinds.redirects import at_source, follow, redirected
from tldcrawl.fetch.errors import Fault, FetchError
from tldcrawl.fetch.fetcher import timestamp
from tldcrawl.folder.log import WITHDRAWN
from tldcrawl.folder.recrawl import EarlierCrawl, change_of, has_same_wishes
from tldcrawl.frontier.leases import Addition, Answered, Passed
from tldcrawl.http.messages import Head
from tldcrawl.http.responses import redirect_target
from tldcrawl.records import NOT_PAGES, Capture, Change, Document, Flag, Kind, Page, Refusal
from tldcrawl.text.documents.addresses import looks_like_document
from tldcrawl.warc.records import EarlierCapture, payload_digest

_SAMPLE_BYTES = 64 * 1024  # kept of a body that turns out to be media
_MEDIA = re.compile(r"(?:image|audio|video|font)/|application/(?:pdf|zip|msword|vnd\.(?!wap)|x-(?:rar|7z|msdown))")
_NO_DOCUMENT = ("image/", "audio/", "video/", "font/")


class Download(Work):
    """A URL that is fetched if robots.txt and the scope allow it. Every kind but a site's rules builds on this."""

    def prepare(self) -> dict[str, str]:
        lease, entry = self.lease, self.entry
        if lease.failure or lease.moved_to:
            raise FetchError(Fault.WITHDRAWN, WITHDRAWN)
        if entry.depth and self.session.scope.is_excluded(entry.url, entry.kind):
            raise FetchError(Fault.WITHDRAWN, EXCLUDED)
        if not self.site_rules.robots.allows(entry.url):
            raise FetchError(Fault.REFUSED, Refusal.ROBOTS)
        return cookie_headers(lease)

    def body_limit(self, head: Head) -> int:
        options, media_type = self.session.options, head.header("content-type").lower()
        if options.documents and self.entry.kind == Kind.PAGE and not media_type.startswith(_NO_DOCUMENT):
            # Servers give a file almost any type.
            is_file = "html" not in media_type or head.header("content-disposition")
            if is_file or looks_like_document(self.entry.url):
                return options.max_document_bytes
        if options.requisites and media_type.startswith("image/"):  # a page may show what another links to
            return options.max_requisite_bytes
        return min(options.download_maxsize, _SAMPLE_BYTES) if _MEDIA.match(media_type) else options.download_maxsize

    def items(self, capture: Capture) -> list[PageItem]:
        return [PageItem(self.entry.url, capture, site_opt_outs=self.site_rules.opt_outs(self.entry.url))]

    def finish(self, exchange: Exchange) -> Result:
        return with_subresources(self, self._result(exchange))

    def _result(self, exchange: Exchange) -> Result:
        lease, entry = self.lease, self.entry
        if lease.failure:
            guess = next_guess(entry.url, lease.failure)
            return Result(Passed.GUESSED, WITHDRAWN, additions=[Addition(entry._replace(url=guess))] if guess else [])
        if lease.moved_to:
            return replace(
                follow(self, Passed.MOVED, lease.moved_to + urls.path_and_query(entry.url)), reason=WITHDRAWN
            )
        item = None if exchange.error else exchange.items[0]
        if failure := failure_of(self, exchange, item.page if item else None):
            return replace(at_source(self, failure), stored=[Stored(entry, item)] if item else [])
        assert item
        capture, notes = item.capture, cookie_notes(lease, item.capture)
        if target := redirect_target(capture):
            result = redirected(self, capture, target)
            return replace(result, stored=[Stored(entry, item)], notes={**notes, **result.notes})
        ending = Answered(len(capture.body), is_denied=capture.status == 403)
        return Result(ending, stored=[Stored(entry, item, is_visit=entry.kind not in NOT_PAGES)], notes=notes)


class Sitemap(Download):
    """A sitemap, which may be far larger than a page."""

    def body_limit(self, head: Head) -> int:
        is_sitemap = head.status == 200 and "html" not in head.header("content-type").lower()
        return self.session.options.max_sitemap_bytes if is_sitemap else super().body_limit(head)


class WebPage(Download):
    """A page. If an earlier crawl or round has it, it is asked for conditionally and compared with that capture. A
    recrawl does not ask at all if its sitemap says that it has not changed."""

    _earlier: EarlierCapture | None = None
    _is_unchanged = False

    @cached_property
    def before(self) -> Page:
        """The page's last document and links."""
        return crawl.stored_page(self.entry.url) if (crawl := self._earlier_crawl()) else Page(None)

    def prepare(self) -> dict[str, str]:
        headers, earlier_crawl = super().prepare(), self._earlier_crawl()
        self._earlier = earlier = earlier_crawl.lookup(self.entry.url) if earlier_crawl else None
        if not earlier or (self.session.options.requisites and not self.session.round):
            return headers  # a 304 has no markup in which to find the requisites that a new folder lacks
        self._is_unchanged = earlier.is_newer_than(self.entry.modified)
        return headers | conditions(earlier)

    async def respond(self, must_abort: Callable[[], bool]) -> Capture | None:
        if not self._is_unchanged:
            return None
        return Capture(self.entry.url, timestamp(time.time()), 304, (), b"", "Not Modified")

    def items(self, capture: Capture) -> list[PageItem]:
        return [replace(item, earlier=self._earlier) for item in super().items(capture)]

    def finish(self, exchange: Exchange) -> Result:
        before = self.before.document if exchange.items and not exchange.error else None
        if (
            before
            and self.session.round
            and (_adds_nothing(exchange.items[0], before) or self._is_shell(exchange.items[0]))
        ):
            exchange.items[0].is_dropped = True
        result = super().finish(exchange)
        if before and isinstance(result.ending, Answered):
            result = self._compared(result, before)
        return replace(result, is_fetched=False) if self._is_unchanged else result

    def _earlier_crawl(self) -> EarlierCrawl | None:
        """In a round, all pages but those that it asks for again are new."""
        return self.session.earlier if self.entry.is_revisit or not self.session.round else None

    def _is_shell(self, item: PageItem) -> bool:
        """Whether it is an application's empty page, which is about to be rendered."""
        is_empty = item.page.document is not None and Flag.NEEDS_JAVASCRIPT in item.page.document.flags
        return is_empty and self.session.options.render and self.entry.kind != Kind.RENDER

    def _compared(self, result: Result, before: Document) -> Result:
        """An empty shell says nothing of the page that was rendered from it."""
        own, counts = result.stored[0], Counter(result.counts)
        if own.is_provisional:
            return result
        change = change_of(before, own.item.capture.status, own.item.page.document)
        if _adds_nothing(own.item, before):
            change = Change.UNCHANGED
        own = replace(own, change=change or "")
        if self.session.round and own.item.document:  # the folder has counted this page once
            counts.subtract(["documents", f"language:{before.language}"])
            own = replace(own, repeats_itself=Flag.DUPLICATE not in before.flags)
        return replace(result, stored=[own], counts=counts)


def conditions(earlier: EarlierCapture | None) -> dict[str, str]:
    """The headers that ask for a response only if it has changed."""
    headers = {"If-None-Match": earlier.etag, "If-Modified-Since": earlier.last_modified} if earlier else {}
    return {name: value for name, value in headers.items() if value and value.isprintable()}


def _adds_nothing(item: PageItem, before: Document) -> bool:
    """Whether the body is the last capture's, with the same opt-outs."""
    now = item.page.document
    is_same = item.earlier and (item.capture.status == 304 or payload_digest(item.capture) == item.earlier.digest)
    return bool(is_same and now and has_same_wishes(now, before))
