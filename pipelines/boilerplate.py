"""Decodes each page and strips its boilerplate. The same parse finds its links."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, field
from typing import Self

from scrapy.crawler import Crawler

from tldcrawl.archive.recrawl import EarlierCrawl
from tldcrawl.crawl.config.session import session_of
from tldcrawl.crawl.items import FetchAgain, PageItem
from tldcrawl.crawl.shutdown import Deadline, Shutdown
from tldcrawl.text.page import PageOptions
from tldcrawl.text.steps import extract, revisit

_SLOW_PAGE_SECONDS = 0.2


@dataclass(eq=False)
class BoilerplatePipeline:
    options: PageOptions
    shutdown: Shutdown
    earlier: EarlierCrawl | None = None
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        session = session_of(crawler)
        return cls(session.page_options, session.shutdown, session.earlier)

    async def process_item(self, item: PageItem) -> PageItem:
        """This is the costly step, so pages take it one by one, and sockets and signals are served in between."""
        async with self._turn:
            if self.shutdown.is_past(Deadline.EXTRACTION):
                raise FetchAgain
            began = time.monotonic()
            if self.earlier and item.earlier and item.capture.status == 304:
                item.page = revisit(item.capture, self.earlier.page(item.url), item.site_opt_outs)
            else:
                item.page = extract(item.capture, self.options, item.site_opt_outs)
            await asyncio.sleep(0.02 if time.monotonic() - began > _SLOW_PAGE_SECONDS else 0)
        return item
