"""What tldcrawl is measured against: the stock stack, and a client that only fetches.

`scrapy runspider` finds the spider here; `python rivals.py SEEDS DELAY` is the client.
"""

import asyncio
import io
import itertools
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import aiohttp
import trafilatura
from scrapy import Request, Spider
from scrapy.linkextractors import LinkExtractor
from warcio import StatusAndHeaders, WARCWriter


class StockSpider(Spider):
    """Scrapy, scrapy-redis, trafilatura and warcio, each at its fastest settings. It identifies no language."""

    name = "stock"
    custom_settings: ClassVar = {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "DEPTH_PRIORITY": 1,
        "ROBOTSTXT_OBEY": True,
        "DOWNLOAD_DELAY_JITTER": 0,
        "CONCURRENT_REQUESTS": 256,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
        "LOG_LEVEL": "ERROR",
    }

    def __init__(self, seeds, out, **_):
        super().__init__(start_urls=Path(seeds).read_text().split())
        Path(out).mkdir()
        self._archive = WARCWriter(Path(out, "pages.warc.gz").open("wb"))  # noqa: SIM115
        self._rows = Path(out, "pages.jsonl").open("w")  # noqa: SIM115
        self._links = LinkExtractor(allow=r"^https?://s\d+\.fo[:/]")

    def parse(self, response):
        head = StatusAndHeaders("200 OK", list(response.headers.to_unicode_dict().items()), "HTTP/1.1")
        record = self._archive.create_warc_record(
            response.url, "response", io.BytesIO(response.body), http_headers=head
        )
        self._archive.write_record(record)
        targets = [link.url for link in self._links.extract_links(response)]
        text = trafilatura.extract(response.text, fast=True, include_comments=False)
        print(json.dumps([response.url, text, targets]), file=self._rows)
        return map(Request, targets)


async def fetch_only(seeds, delay_seconds):
    """Asks each site for page after page at the delay, and throws the bodies away."""

    async def visit(session, seed):
        for number in itertools.count():
            with suppress(aiohttp.ClientError):
                async with session.get(f"{seed}{number}", proxy=os.environ["http_proxy"] or None) as response:
                    await response.read()
            await asyncio.sleep(delay_seconds)

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=256, ssl=False)) as session:
        await asyncio.gather(*(visit(session, seed) for seed in seeds))


if __name__ == "__main__":
    asyncio.run(fetch_only(Path(sys.argv[1]).read_text().split(), float(sys.argv[2])))
