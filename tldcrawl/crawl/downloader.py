"""Scrapy's downloader, which sees to it that a lease ends properly whatever a user's middleware returns."""

from __future__ import annotations

from scrapy import Request
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from twisted.internet.defer import Deferred

from tldcrawl.crawl.config.session import session_of
from tldcrawl.crawl.worker.attempt import ATTEMPT, attempt_of
from tldcrawl.fetch.errors import Fault, FetchError
from tldcrawl.records import Refusal

SLOT = "frontier"


class LeaseDownloader(Downloader):
    """The frontier sets the pace and the worker bounds its leases, so Scrapy adds no delay and no limit of its own."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        headers = {"User-Agent": session_of(crawler).options.agent, "Accept-Encoding": "gzip"}
        headers |= crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._default_headers = {name: str(value) for name, value in headers.items() if value}

    def get_slot_key(self, request: Request) -> str:
        return SLOT

    def needs_backout(self) -> bool:
        return False

    def fetch(self, request: Request) -> Deferred[Response | Request]:  # type: ignore[override]
        for name, value in self._default_headers.items():
            request.headers.setdefault(name, value)
        return super().fetch(request).addCallback(self._settle, request)

    def _settle(self, result: Response | Request, request: Request) -> Response | Request:
        """A changed request keeps the lease if it is still unused and the URL is the same."""
        if (attempt := attempt_of(request)) is None:
            return result
        if isinstance(result, Response):
            if result.request is None or result.request.meta.get(ATTEMPT) is not attempt:
                result.request = request
            return result
        meta = {name: value for name, value in result.meta.items() if name != ATTEMPT}
        if result.url != request.url:
            self.crawler.engine.crawl(result.replace(meta=meta))
            raise FetchError(Fault.REFUSED, Refusal.MIDDLEWARE)
        if attempt.is_used:
            raise FetchError(Fault.UNREADABLE, "retried by a middleware")
        return result.replace(meta=meta | {ATTEMPT: attempt}, callback=request.callback, errback=request.errback)
