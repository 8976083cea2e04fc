"""Decodes a page and strips its boilerplate. The same parse finds its links."""

from __future__ import annotations

from dataclasses import replace

from tldcrawl import urls
from tldcrawl.crawl.worker.attempt import Job
from tldcrawl.frontier.entries import Kind
from tldcrawl.records import Flag, LinkKind, Page
from tldcrawl.text.page import reading_steps

from .base import WorkerPipeline


class BoilerplatePipeline(WorkerPipeline):
    async def process_item(self, item: Job) -> Job:
        if item.lease.entry.kind == Kind.ROBOTS:
            return item
        item.page = await self._read(item)
        if (document := item.page.document) and item.robots and item.robots.forbids_training:
            item.page = replace(item.page, document=replace(document, flags=(*document.flags, Flag.NO_AI_TRAINING)))
        return item

    async def _read(self, item: Job) -> Page:
        await self.worker.keep_step(item)
        capture, entry = item.capture, item.lease.entry
        assert capture
        if not (self.worker.earlier and item.earlier and capture.status == 304):
            # Only a redirect can lead to a URL that is not canonical.
            named = replace(capture, url=urls.canonical(capture.url) or capture.url) if entry.redirects else capture
            steps = reading_steps(named, self.worker.session.page_options, LinkKind[entry.kind.name])
            while (page := next(steps)) is None:
                await self.worker.keep_step(item)
            return page
        page = self.worker.earlier.page(item.url)
        if (old := page.document) is None:
            return page
        record_id = capture.place.record_id if capture.place else old.id
        return replace(page, document=replace(old, id=record_id, date=capture.date, warc=capture.place))
