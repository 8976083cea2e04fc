"""The frontier as a scrapy-redis scheduler and queue."""

from __future__ import annotations

import json
from collections import deque
from typing import Any, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.utils.defer import deferred_from_coro
from scrapy_redis.queue import Base
from scrapy_redis.scheduler import Scheduler
from twisted.internet.defer import Deferred

from tldcrawl import urls
from tldcrawl.crawl.config.seeds import SeedCounts, queue_seeds
from tldcrawl.crawl.worker.worker import Worker, worker_of


class FrontierQueue(Base):  # type: ignore[misc]
    """Gives out only requests that this worker holds a lease for. Any other is queued in Redis, as a seed."""

    def __init__(self, server: Any, spider: Spider, key: str, serializer: Any = None) -> None:
        super().__init__(server, spider, key, serializer=json)  # never the default, pickle
        self._leased: deque[Request] = deque()
        self._session = worker_of(spider.crawler).session

    def __len__(self) -> int:
        return len(self._leased)

    def push(self, request: Request) -> None:
        if "job" in request.meta and request.url == request.meta["job"].url:
            self._leased.append(request)
        elif url := urls.canonical(request.url):
            session = self._session
            queue_seeds(session.connection, [url], session.scope, session.takedowns, SeedCounts())

    def pop(self, timeout: float = 0) -> Request | None:
        return self._leased.popleft() if self._leased else None

    def clear(self) -> None:
        """One worker never empties what all share."""


class FrontierScheduler(Scheduler):  # type: ignore[misc]
    """The frontier knows which URLs it has seen, so the duplicate filter lets everything through."""

    _crawler: Crawler
    _worker: Worker

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        worker = worker_of(crawler)
        queue_class = crawler.settings["SCHEDULER_QUEUE_CLASS"]
        scheduler = cls(
            worker.session.connection.client, persist=True, queue_cls=queue_class, dupefilter=BaseDupeFilter()
        )
        scheduler._crawler, scheduler._worker = crawler, worker
        return scheduler

    def open(self, spider: Spider) -> None:
        super().open(spider)
        self._worker.start(self._crawler)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._worker.stop())

    def has_pending_requests(self) -> bool:
        """The worker closes the spider when the whole frontier is done."""
        return True
