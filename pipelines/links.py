"""Chooses the edges of the link graph: a document's links, whether or not they may be fetched, and redirects."""

from __future__ import annotations

from tldcrawl import urls
from tldcrawl.crawl.worker.attempt import Job
from tldcrawl.http.responses import redirect_target

from .base import WorkerPipeline


class LinksPipeline(WorkerPipeline):
    def process_item(self, item: Job) -> Job:
        assert item.capture
        takedowns = self.worker.session.takedowns
        if item.page.document:
            links = item.page.links
            item.links = tuple(link for link in links if not takedowns.covers(link.target)) if takedowns else links
        if (target := redirect_target(item.capture)) and (target := urls.canonical(target)):
            item.redirect = None if target == urls.canonical(item.url) or takedowns.covers(target) else target
        return item
