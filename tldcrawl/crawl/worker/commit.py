"""The thread that finishes attempts in batches: records to disk first, and only then the acknowledgement.

The WARC is synced first and the fetch log last, so a line on disk never points at a record that is not.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from tldcrawl import urls
from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.shutdown import Deadline
from tldcrawl.crawl.worker.attempt import Attempt
from tldcrawl.crawl.worker.kinds.contract import Exchange, Result, Stored, Unfollowed
from tldcrawl.crawl.worker.kinds.subresources import index_responses
from tldcrawl.crawl.worker.new_text import find_new_text
from tldcrawl.crawl.worker.outlinks import Outlinks, ScoredPage
from tldcrawl.crawl.worker.report import Report
from tldcrawl.crawl.worker.scoring import Scoring
from tldcrawl.crawl.worker.state import WorkerState
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.leases import Ack
from tldcrawl.frontier.queue import Frontier
from tldcrawl.frontier.rounds import not_in_earlier_text
from tldcrawl.records import Document, Fetch, Outcome, Refusal

_LARGEST_BATCH = 100
_LONGEST_GATHER_SECONDS = 0.5
_REMEMBERED_REFUSALS = 200_000


@dataclass
class Committer:
    """Commits finished attempts in five steps: finish, score, write, sync, acknowledge. `run` is its thread."""

    session: Session
    state: WorkerState
    frontier: Frontier
    outlinks: Outlinks
    scoring: Scoring
    on_stored: Callable[[list[Document]], object]
    _waiting: deque[tuple[Attempt, Exchange]] = field(default_factory=deque)
    _arrived: threading.Event = field(default_factory=threading.Event)
    _gathered: threading.Event = field(default_factory=threading.Event)
    _logged_refusals: set[int] = field(default_factory=set)
    _is_draining: bool = False

    def submit(self, attempt: Attempt, exchange: Exchange) -> None:
        self._waiting.append((attempt, exchange))
        self._arrived.set()
        if self._has_enough():
            self._gathered.set()

    def drain(self) -> None:
        """Makes `run` return once it has committed what was submitted."""
        self._is_draining = True
        self._arrived.set()

    def run(self) -> None:
        state = self.state
        while self._waiting or not self._is_draining or self._awaits_scores():
            self._arrived.wait(_LONGEST_GATHER_SECONDS / (10 if state.unscored_pages else 1))
            self._arrived.clear()
            self._gathered.clear()
            if self._waiting and self._waiting[0][1].trace.ended is not None and not self._has_enough():
                # The domain must rest anyway, so a part of its delay can go to gathering a batch.
                self._gathered.wait(min(state.delay_seconds / 2, _LONGEST_GATHER_SECONDS))
            for scored, parts in self.scoring.caught_up():
                self._settle(scored, parts)
            if self._waiting:
                self._commit([self._waiting.popleft() for _ in range(min(len(self._waiting), _LARGEST_BATCH))])
            if self._waiting:
                self._arrived.set()
            if state.must_close_files.is_set():
                state.retrying(self.session.writer.close)
                state.must_close_files.clear()
        self.session.writer.close()

    def _has_enough(self) -> bool:
        """An attempt that waits for a batch to fill holds a slot."""
        return len(self._waiting) >= min(self.session.options.concurrent_requests // 4, _LARGEST_BATCH)

    def _awaits_scores(self) -> bool:
        return bool(self.state.unscored_pages) and not self.state.shutdown.is_past(Deadline.EXTRACTION)

    def _commit(self, batch: list[tuple[Attempt, Exchange]]) -> None:
        results = [self.state.retrying(partial(attempt.work.finish, exchange)) for attempt, exchange in batch]
        pages = self._score([stored for result in results for stored in result.stored if stored.is_visit])
        reports = [
            Report(attempt.lease, exchange, result, {one: pages[one] for one in result.stored if one.is_visit})
            for (attempt, exchange), result in zip(batch, results, strict=True)
        ]
        acks = [self._write(report) for report in reports]
        self._sync(reports)
        self._acknowledge(acks)
        self.state.release((attempt for attempt, _ in batch), pages=sum(ack.gain.documents for ack in acks))
        self.on_stored([document for report in reports for document in report.documents()])
        self.scoring.rescore(list(pages.values()))

    def _score(self, visits: Sequence[Stored]) -> dict[Stored, ScoredPage]:
        """Finds each page's new text, and has the strategy score its links."""
        texts = find_new_text(
            [stored.item.document for stored in visits],
            lambda hashes: self.state.retrying(partial(self.frontier.unseen_text, hashes)),
            self._not_earlier,
        )
        # A page's own earlier capture does not make it a duplicate.
        texts = [
            replace(text, document=stored.item.document) if stored.repeats_itself else text
            for stored, text in zip(visits, texts, strict=True)
        ]
        return dict(zip(visits, self.scoring.score(list(map(self.outlinks.select, visits, texts))), strict=True))

    def _not_earlier(self, hashes: set[int]) -> set[int]:
        if not self.session.goal.earlier:
            return set(hashes)
        return self.state.retrying(partial(not_in_earlier_text, self.session.connection, hashes))

    def _write(self, report: Report) -> Ack:
        """Writes a lease's documents, subresources and lines of the log, and gives what is then to be acknowledged."""
        writer, result, lines = self.session.writer, report.result, report.log_lines(self.frontier.worker)
        for document in report.documents():
            writer.write_document(document)
        self._write_subresources(report.lease.entry, result)
        for line in lines:
            writer.write_fetch(line)
        self._write_unfollowed([*result.unfollowed, *(one for page in report.pages.values() for one in page.too_deep)])
        self._write_declined(report.pages.values())
        return report.acknowledgement(lines, report.passed_documents(self.session.scope))

    def _sync(self, reports: Sequence[Report]) -> None:
        self.state.retrying(self.session.writer.sync)
        if self.session.options.keeps_index:
            finished = [(report.lease.entry, report.result) for report in reports]
            self.state.retrying(partial(index_responses, self.session.stored, finished))

    def _acknowledge(self, acks: Sequence[Ack]) -> None:
        state, run_id = self.state, self.frontier.connection.run_id
        stale = {id(ack) for ack in state.retrying(partial(self.frontier.acknowledge, acks))}
        self.outlinks.remember((one for ack in acks if id(ack) not in stale for one in ack.additions), run_id)
        if origin := state.outage.witness(every_seconds=max(state.delay_seconds, 2)):
            state.retrying(partial(self.frontier.probe, origin))

    def _settle(self, pages: Sequence[ScoredPage], parts: list[str]) -> None:
        """Queues the links of acknowledged pages, which the strategy was late to score."""
        self._write_declined(pages)
        self.state.retrying(self.session.writer.sync)
        scored = [(urls.domain(page.entry.url), page.links) for page in pages if page.links]
        additions = [addition for _, links in scored for addition in links.additions]
        standings = {domain: links.standing for domain, links in scored}
        counts = {f"unfollowed:{Refusal.STRATEGY}": sum(len(links.declined) for _, links in scored)}
        run_id = self.frontier.connection.run_id
        self.state.retrying(partial(self.frontier.settle_links, parts, additions, standings, counts))
        self.outlinks.remember(additions, run_id)

    def _write_subresources(self, leased: Entry, result: Result) -> None:
        for entry, rows in (
            (leased, result.awaited),
            *((stored.entry, stored.subresources) for stored in result.stored),
        ):
            if rows:
                source = urls.canonical(entry.url) or entry.url
                self.session.writer.write_needs(source, ((row.url, row.kind) for row in rows))

    def _write_declined(self, pages: Iterable[ScoredPage]) -> None:
        """The audit could not tell these from the link files, and would queue them."""
        for page in pages:
            if page.links and page.links.declined:
                self.session.writer.write_declined(urls.canonical(page.entry.url) or "", page.links.declined)

    def _write_unfollowed(self, unfollowed: Iterable[Unfollowed]) -> None:
        if len(self._logged_refusals) > _REMEMBERED_REFUSALS:
            self._logged_refusals.clear()
        for url, depth, reason in unfollowed:
            if hash(url) not in self._logged_refusals:
                self._logged_refusals.add(hash(url))
                now = round(time.time(), 4)
                self.session.writer.write_fetch(Fetch(url, Outcome.UNSENT, now, now, depth=depth, reason=reason))
