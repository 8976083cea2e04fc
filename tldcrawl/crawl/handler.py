"""The download handler: it sends a leased request at the right moment, and cuts the response at its limit."""

from __future__ import annotations

import asyncio
import re
import ssl
import time
from bisect import bisect_left
from datetime import UTC, datetime
from typing import cast

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from tldcrawl.crawl.worker.attempt import Fault, FetchError, Job
from tldcrawl.crawl.worker.worker import Worker, worker_of
from tldcrawl.fetch.client import Head, Wire, tolerant_tls
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.entries import Kind
from tldcrawl.http.codings import inflate
from tldcrawl.http.robots import MAX_ROBOTS_BYTES
from tldcrawl.records import Capture

_SAMPLE_BYTES = 64 * 1024  # kept of a body that turns out to be media
_MEDIA = re.compile(r"(?:image|audio|video|font)/|application/(?:pdf|zip|msword|vnd\.(?!wap)|x-(?:rar|7z|msdown))")
_DOCUMENT_TYPES = ("application/pdf", "application/x-pdf", "application/octet-stream", "text/plain")
_RATE_MARGIN = 1.05  # so that the limit also holds by the server's clock
_LONGEST_ADDRESS_WAIT_SECONDS = 0.5  # beyond this the lease goes back, so that one address cannot fill every slot
_TRIES_FOR_A_WHOLE_BODY = 3
_CONNECT_SHARE = 1 / 3  # of the timeout


class LeaseDownloadHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._worker: Worker = worker_of(crawler)
        self._options = self._worker.session.options
        self._tls = tolerant_tls()
        headers = {"User-Agent": self._options.agent, "Accept-Encoding": "gzip"}
        headers |= crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        self._header_lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value).encode()
        self._interval = _RATE_MARGIN / self._options.address_rate if self._options.address_rate else 0

    async def download_request(self, request: Request) -> Response:
        if "job" not in request.meta:
            raise IgnoreRequest("only the frontier may send requests")
        job = cast(Job, request.meta["job"])
        assert job.route
        if job.route.address and self._interval:
            await self._wait_for_address(job.route.address)
        self._worker.require_lease(job)
        wire = Wire(job.url, job.route, self._tls)
        try:
            job.capture = capture = await self._exchange(job, wire)
        except (OSError, ValueError) as error:
            self._worker.require_time()
            raise FetchError(Fault.UNANSWERED, _describe(error)) from None
        finally:
            wire.close()
            job.ended, job.ended_monotonic = time.time(), time.monotonic()
        return Response(request.url, status=capture.status, body=capture.body, request=request)

    async def _wait_for_address(self, address: str) -> None:
        reserve = self._worker.frontier.reserve_address
        try:
            is_reserved, wait = await asyncio.to_thread(reserve, address, self._interval, _LONGEST_ADDRESS_WAIT_SECONDS)
        except RedisAwayError:
            is_reserved, wait = False, 0
        if not is_reserved:
            raise FetchError(Fault.WITHDRAWN, "", rest_seconds=max(wait - _LONGEST_ADDRESS_WAIT_SECONDS / 2, 0))
        await asyncio.sleep(wait)

    async def _exchange(self, job: Job, wire: Wire) -> Capture:
        assert job.route
        job.started = time.time()
        async with self._worker.clock.timeout(self._options.download_timeout * _CONNECT_SHARE):
            await wire.connect()
        if job.route.address and self._interval:
            await self._worker.spacing.wait(job.route.address, self._interval)
        self._worker.require_lease(job)  # with no pause between this and the sending
        job.started = time.time()
        request = wire.send(self._header_lines + _conditions(job))
        head = None
        try:
            async with self._worker.clock.timeout(self._options.download_timeout):
                head = await wire.read_head()
                limit = self._limit_bytes(job, head)
                truncated = await wire.read_body(head, limit)
        except TimeoutError:
            self._worker.require_time()
            if head is None:
                raise
            truncated = "time"
        if truncated in ("time", "disconnect") and head.status == 200 and _deserves_another_try(job, truncated):
            raise FetchError(Fault.UNANSWERED, "timeout" if truncated == "time" else "connection closed")
        body, is_cut = _cut_after_inflation(bytes(wire.body), head.value("content-encoding"), limit)
        return Capture(
            url=job.url,
            date=datetime.fromtimestamp(job.started, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            status=head.status,
            headers=tuple(head.headers),
            body=body,
            reason=head.reason,
            protocol=head.protocol,
            request=request,
            address=job.route.address,
            truncated="length" if is_cut else truncated,
        )

    def _limit_bytes(self, job: Job, head: Head) -> int:
        kind, media_type = job.lease.entry.kind, head.value("content-type").lower()
        if kind == Kind.ROBOTS:
            return MAX_ROBOTS_BYTES
        if kind == Kind.SITEMAP and head.status == 200 and "html" not in media_type:
            return self._options.max_sitemap_bytes
        if self._options.documents and media_type.startswith(_DOCUMENT_TYPES):
            return self._options.max_document_bytes
        limit = self._options.download_maxsize
        return min(limit, _SAMPLE_BYTES) if _MEDIA.match(media_type) else limit


def _conditions(job: Job) -> bytes:
    if job.earlier is None:
        return b""
    headers = {"If-None-Match": job.earlier.etag, "If-Modified-Since": job.earlier.last_modified}
    lines = (f"{name}: {value}\r\n" for name, value in headers.items() if value and value.isprintable())
    return "".join(lines).encode("latin-1", "replace")


def _deserves_another_try(job: Job, truncated: str) -> bool:
    """Half a page is kept in the end, and marked. Half a robots.txt is never trusted."""
    entry = job.lease.entry
    return entry.kind == Kind.ROBOTS or (truncated == "disconnect" and entry.attempts + 1 < _TRIES_FOR_A_WHOLE_BODY)


def _cut_after_inflation(body: bytes, encoding: str, limit_bytes: int) -> tuple[bytes, bool]:
    """If a compressed body inflates past the limit, the shortest start of it that does."""
    if not encoding or not inflate(body, encoding, limit_bytes)[1]:
        return body, False
    end = bisect_left(range(len(body)), True, key=lambda end: inflate(body[:end], encoding, limit_bytes)[1])
    return body[:end], True


def _describe(error: Exception) -> str:
    """One of a few reasons, since each is a counter."""
    reasons = {
        TimeoutError: "timeout",
        ssl.SSLError: "TLS failure",
        ConnectionRefusedError: "connection refused",
        ConnectionError: "connection closed",
        ValueError: "unusable host name",
    }
    return next((reason for kind, reason in reasons.items() if isinstance(error, kind)), "cannot connect")
