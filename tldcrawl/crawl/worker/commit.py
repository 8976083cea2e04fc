"""Finishing leases in batches, off the event loop: records to disk first, and only then the acknowledgement."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from tldcrawl.archive.writer import FolderWriter
from tldcrawl.crawl.worker.attempt import Job
from tldcrawl.crawl.worker.outcomes import Outcomes, log_line
from tldcrawl.crawl.worker.outlinks import TOO_DEEP, Follower, Reading
from tldcrawl.crawl.worker.state import WorkerState
from tldcrawl.frontier.connection import RedisAwayError
from tldcrawl.frontier.queue import Ack, Frontier, Harvest
from tldcrawl.records import Fetch, Flag, Outcome
from tldcrawl.text.novelty import text_hashes

logger = logging.getLogger(__name__)

MIN_NEW_CHARACTERS = 40  # with fewer, a page gave nothing
_LARGEST_BATCH = 100
_LONGEST_GATHER_SECONDS = 0.5
_RETRY_SECONDS = 0.25
T = TypeVar("T")


class Committer:
    def __init__(
        self,
        state: WorkerState,
        frontier: Frontier,
        writer: FolderWriter,
        outcomes: Outcomes,
        follower: Follower,
        concurrency: int,
    ) -> None:
        self._state, self._frontier, self._writer = state, frontier, writer
        self._outcomes, self._follower = outcomes, follower
        self._jobs: deque[Job] = deque()
        self._arrived, self._gathered = threading.Event(), threading.Event()
        self._enough = min(concurrency // 4, _LARGEST_BATCH)  # a job that waits for company holds a slot
        self._is_draining = False

    def submit(self, job: Job) -> None:
        self._jobs.append(job)
        self._arrived.set()
        if len(self._jobs) >= self._enough:
            self._gathered.set()

    def drain(self) -> None:
        """Makes `run` return once it has committed what was submitted."""
        self._is_draining = True
        self._arrived.set()

    def run(self) -> None:
        while self._jobs or not self._is_draining:
            self._arrived.wait(_LONGEST_GATHER_SECONDS)
            self._arrived.clear()
            self._gathered.clear()
            if self._jobs and self._jobs[0].ended_monotonic is not None and len(self._jobs) < self._enough:
                # The domain must rest anyway, so a part of its delay can go to gathering a batch.
                self._gathered.wait(min(self._state.delay_seconds / 2, _LONGEST_GATHER_SECONDS))
            if self._jobs:
                self._commit([self._jobs.popleft() for _ in range(min(len(self._jobs), _LARGEST_BATCH))])
            if self._jobs:
                self._arrived.set()
            if self._state.must_close_files.is_set():
                self._persist(self._writer.close)
                self._state.must_close_files.clear()
        self._writer.close()

    def _commit(self, jobs: list[Job]) -> None:
        acks = [self._outcomes.ack(job) for job in jobs]
        pages = [(job, ack) for job, ack in zip(jobs, acks, strict=True) if ack.harvest == Harvest.NOTHING]
        readings = self._weigh(pages)
        too_deep = self._persist(lambda: self._follower.follow(readings))
        for job, ack in zip(jobs, acks, strict=True):
            self._write(job, ack)
        for url, depth in dict(too_deep).items():
            now = round(time.time(), 4)
            self._append(self._writer.write_fetch, Fetch(url, Outcome.UNSENT, now, now, depth=depth, reason=TOO_DEEP))
        self._persist(self._writer.sync)
        stale = {id(ack) for ack in self._persist(lambda: self._frontier.acknowledge(acks))}
        self._follower.remember(ack for ack in acks if id(ack) not in stale)
        self._state.release(jobs, pages=sum(ack.is_document for ack in acks))
        self._persist(lambda: self._follower.rescore([reading.ack for reading in readings]))
        if origin := self._state.outage.witness(every_seconds=max(self._state.delay_seconds, 2)):
            self._persist(lambda: self._frontier.probe(origin))

    def _weigh(self, pages: Sequence[tuple[Job, Ack]]) -> list[Reading]:
        """Finds each page's new text. It counts as seen only from the acknowledgement on, so a page that is fetched
        again after a crash is not taken for a duplicate of itself."""
        hashes = {job: text_hashes(job.page.document) for job, _ in pages if job.page.document}
        asked = {key for found in hashes.values() for key in (found.whole, *found.paragraphs) if key is not None}
        unseen = self._persist(lambda: self._frontier.unseen_text(asked))
        readings = []
        for job, ack in pages:
            characters: Counter[str] = Counter()
            if document := job.page.document:
                whole, paragraphs = hashes[job].whole, hashes[job].paragraphs
                if whole is not None and whole not in unseen:
                    document = replace(document, flags=(*document.flags, Flag.DUPLICATE))
                    job.page = replace(job.page, document=document)
                ack.text_hashes = new = unseen & {whole, *paragraphs}
                unseen -= new
                for paragraph in (paragraphs[key] for key in new if key != whole):
                    characters[paragraph.language] += len(paragraph.text)
                    ack.new_words += paragraph.text.count(" ") + 1
                ack.is_document = True
                ack.harvest = Harvest.TEXT if characters.total() >= MIN_NEW_CHARACTERS else Harvest.NOTHING
                ack.counts |= {"documents": 1, "new_words": ack.new_words, "new_characters": characters.total()}
                ack.counts |= {f"language:{document.language}": 1} | {f"flag:{flag}": 1 for flag in document.flags}
            readings.append(Reading(job, ack, characters))
        return readings

    def _write(self, job: Job, ack: Ack) -> None:
        if ack.is_document and (document := job.page.document):
            self._append(self._writer.write_document, document)
        if ack.harvest and job.links:
            self._append(self._writer.write_links, job.page.document.url if job.page.document else job.url, job.links)
        if ack.harvest and job.redirect:
            self._append(self._writer.write_redirect, job.url, job.redirect)
        if line := log_line(job, ack, self._frontier.worker):
            self._append(self._writer.write_fetch, line)

    @staticmethod
    def _append(write: Callable[..., None], *record: object) -> None:
        try:
            write(*record)
        except OSError as error:  # the writer keeps the line, and `sync` tries it again
            logger.debug("A write must wait: %s", error)

    def _persist(self, action: Callable[[], T]) -> T:
        """Waits for Redis or for room on the disk, unless the worker's time to stop is up."""
        while True:
            try:
                return action()
            except (RedisAwayError, OSError) as error:
                if self._state.is_out_of_time:
                    raise
                if isinstance(error, OSError):
                    self._state.note_write_error(error)
                time.sleep(_RETRY_SECONDS)
