"""Exports the link graph: each document's links to `links/`, and each redirect to `redirects/`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

from scrapy.crawler import Crawler

from tldcrawl.archive.writer import FolderWriter
from tldcrawl.crawl.config.scope import Scope
from tldcrawl.crawl.config.session import session_of
from tldcrawl.crawl.items import PageItem
from tldcrawl.text.steps import edges


@dataclass(eq=False)
class LinksPipeline:
    writer: FolderWriter
    scope: Scope

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        session = session_of(crawler)
        return cls(session.writer, session.scope)

    def process_item(self, item: PageItem) -> PageItem:
        found = edges(item.capture, item.page, self.scope.takedowns)
        self.writer.write_links(found.source, found.links)
        if found.redirect:
            self.writer.write_redirect(found.source, found.redirect)
        item.links_written = len(found.links)
        return item
