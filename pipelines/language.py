"""Labels a document and each of its paragraphs with a language."""

from __future__ import annotations

from dataclasses import replace

from tldcrawl.crawl.worker.attempt import Job

from .base import WorkerPipeline


class LanguagePipeline(WorkerPipeline):
    async def process_item(self, item: Job) -> Job:
        """An unchanged page of a recrawl keeps its labels."""
        if item.page.document and item.capture and item.capture.status != 304:
            await self.worker.keep_step(item)
            tld = item.lease.domain.rpartition(".")[2]
            item.page = replace(item.page, document=self.worker.session.identifier.label(item.page.document, tld))
        return item
