"""Archives each response and its request in `warc/`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

from scrapy.crawler import Crawler

from tldcrawl.archive.warc import Conversion, payload_digest
from tldcrawl.archive.writer import FolderWriter
from tldcrawl.crawl.config.scope import Scope
from tldcrawl.crawl.config.session import session_of
from tldcrawl.crawl.items import FetchAgain, PageItem
from tldcrawl.records import Capture


@dataclass(eq=False)
class WarcPipeline:
    """In a recrawl, a page that has not changed becomes a revisit record."""

    writer: FolderWriter
    scope: Scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        session = session_of(crawler)
        return cls(session.writer, session.scope)

    def process_item(self, item: PageItem) -> PageItem:
        capture, earlier = item.capture, item.earlier
        if self.scope.takedowns.covers(item.url):  # it was taken down during the download, and is refused next time
            raise FetchAgain
        try:
            if item.made_from:
                item.capture = self._convert(item, item.made_from.capture)
                return item
            if earlier and (
                capture.status == 304 or (capture.status == 200 and payload_digest(capture) == earlier.digest)
            ):
                place = self.writer.write_revisit(capture, earlier)
            else:
                place = self.writer.write_capture(capture)
        except OSError as error:
            raise FetchAgain(error) from None
        item.capture = replace(capture, place=place)
        return item

    def _convert(self, post: PageItem, answer: Capture) -> Capture:
        if answer.place is None:
            raise FetchAgain
        return self.writer.write_conversion(Conversion(post.url, answer.date, post.capture.body, answer))
