"""What the four pipelines share."""

from __future__ import annotations

from typing import Self

from scrapy.crawler import Crawler

from tldcrawl.crawl.worker.worker import Worker, worker_of


class WorkerPipeline:
    """Each response is one item, a `Job`. Its records are stored and acknowledged after the last pipeline."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(worker_of(crawler))
