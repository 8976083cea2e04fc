"""Archives every request and response."""

from __future__ import annotations

from dataclasses import replace

from scrapy.exceptions import DropItem

from tldcrawl.archive.warc import EarlierCapture, payload_digest
from tldcrawl.crawl.worker.attempt import Fault, FetchError, Job
from tldcrawl.records import Capture

from .base import WorkerPipeline


class WarcPipeline(WorkerPipeline):
    def process_item(self, item: Job) -> Job:
        capture, writer = item.capture, self.worker.writer
        assert capture
        try:
            if item.earlier and _is_unchanged(capture, item.earlier):
                place = writer.write_revisit(capture, item.earlier)
            else:
                place = writer.write_capture(capture)
        except OSError as error:
            self.worker.state.note_write_error(error)
            self.worker.finish(item, FetchError(Fault.WITHDRAWN, "not stored"))
            raise DropItem("it will be fetched again", log_level="DEBUG") from None
        item.capture = replace(capture, place=place)
        return item


def _is_unchanged(capture: Capture, earlier: EarlierCapture) -> bool:
    return capture.status == 304 or (capture.status == 200 and payload_digest(capture) == earlier.digest)
