"""Scrapy's scheduler. The frontier decides what is fetched and when, so only leased requests are handed out.

scrapy-redis's scheduler cannot do this job: it pops a request, so a crash loses it, and it has no clock for a domain.
"""

from __future__ import annotations

import logging
from collections import deque
from typing import Any, Self, cast

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from tldcrawl.crawl.worker.attempt import attempt_of
from tldcrawl.crawl.worker.worker import Worker
from tldcrawl.frontier.connection import RedisAwayError

logger = logging.getLogger(__name__)


class FrontierScheduler(BaseScheduler):
    """It starts and stops the worker, which feeds it."""

    def __init__(self, crawler: Crawler, worker: Worker) -> None:
        self._crawler, self._worker = crawler, worker
        self._leased: deque[Request] = deque()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler, cast(Any, crawler.spider).worker)

    def open(self, spider: Spider) -> None:
        self._worker.start(self._crawler)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._worker.stop())

    def has_pending_requests(self) -> bool:
        """The worker closes the spider when the whole frontier is done."""
        return True

    def enqueue_request(self, request: Request) -> bool:
        """A request that some other component made becomes a seed, and waits for its domain's turn like any URL."""
        if attempt := attempt_of(request):
            attempt.is_scheduled = True
            self._leased.append(request)
            self._crawler.stats.inc_value("scheduler/enqueued")
            return True
        try:
            self._worker.frontier.push_start_url(request.url)
        except RedisAwayError as error:
            logger.warning("%s is not queued, since %s", request.url, error)
            return False
        return True

    def next_request(self) -> Request | None:
        if not self._leased:
            return None
        self._crawler.stats.inc_value("scheduler/dequeued")
        return self._leased.popleft()
