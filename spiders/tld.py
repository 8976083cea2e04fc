"""The spider. The frontier decides what is fetched, so all it does is hand each response to the pipelines."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from tldcrawl.crawl.config.options import Arguments
from tldcrawl.crawl.config.session import open_session
from tldcrawl.crawl.worker.attempt import Job
from tldcrawl.crawl.worker.worker import Worker


class TldSpider(Spider):
    name = "tld"
    worker: Worker
    custom_settings = {  # noqa: RUF012
        "SCHEDULER": "tldcrawl.crawl.scheduler.FrontierScheduler",
        "SCHEDULER_QUEUE_CLASS": "tldcrawl.crawl.scheduler.FrontierQueue",
        "DOWNLOAD_HANDLERS_BASE": dict.fromkeys(("http", "https"), "tldcrawl.crawl.handler.LeaseDownloadHandler"),
        # A user's ITEM_PIPELINES are added to these.
        "ITEM_PIPELINES_BASE": {
            "tldcrawl.pipelines.warc.WarcPipeline": 100,
            "tldcrawl.pipelines.boilerplate.BoilerplatePipeline": 200,
            "tldcrawl.pipelines.language.LanguagePipeline": 300,
            "tldcrawl.pipelines.links.LinksPipeline": 400,
        },
        # The frontier sets the pace, so all requests share one slot in which Scrapy adds no delay.
        "DOWNLOAD_SLOTS": {"frontier": {"delay": 0, "jitter": 0, "concurrency": 1_000_000}},
        # Robots, redirects, retries and depth belong to the frontier, and there are no cookies.
        "DOWNLOADER_MIDDLEWARES_BASE": {},
        "SPIDER_MIDDLEWARES_BASE": {},
        "EXTENSIONS_BASE": {"scrapy.extensions.corestats.CoreStats": 0, "scrapy.extensions.closespider.CloseSpider": 0},
        "CONCURRENT_ITEMS": 1,  # a response is one item, and Scrapy starts this many tasks for each
    }

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, worker: Worker | None = None, **kwargs: Any) -> Self:
        """The `crawl` command brings a worker. In a program's own CrawlerProcess the arguments make one."""
        if worker is None:
            worker = Worker(open_session(Arguments.parse(kwargs), crawler.settings))
            crawler.signals.connect(worker.session.connection.close, signals.engine_stopped)
        return super().from_crawler(crawler, worker=worker)

    async def start(self) -> AsyncIterator[Any]:
        """The seeds are in the frontier already."""
        return
        yield

    async def parse(self, response: Response, **kwargs: Any) -> Job | None:
        job: Job = response.meta["job"]
        return job if await self.worker.take_turn(job) else None
