"""What a finished lease leaves behind: its lines in the fetch log, its counters, and its acknowledgement."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from xxhash import xxh3_64_intdigest

from tldcrawl.crawl.config.scope import EXCLUDED_WORD, FILE_TYPE, Scope
from tldcrawl.crawl.worker.evidence import evidence_of
from tldcrawl.crawl.worker.kinds.contract import Exchange, Result, Stored
from tldcrawl.crawl.worker.outlinks import ScoredPage
from tldcrawl.fetch.errors import Fault
from tldcrawl.folder.log import counts_of
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.leases import Ack, Answered, Gain, Lease, Standing
from tldcrawl.http.responses import retry_after_seconds
from tldcrawl.records import Capture, Document, Fetch, Flag, Outcome
from tldcrawl.text.documents.addresses import looks_like_document
from tldcrawl.text.page import unread_format

_BY_ADDRESS = frozenset({FILE_TYPE, EXCLUDED_WORD})


@dataclass(frozen=True, slots=True)
class Report:
    """A finished lease, with the new text and the scored links of each page that it visited."""

    lease: Lease
    exchange: Exchange
    result: Result
    pages: dict[Stored, ScoredPage]

    def documents(self) -> list[Document]:
        return [document for stored in self.result.stored if (document := self._document(stored))]

    def log_lines(self, worker: str) -> list[Fetch]:
        """One for the leased URL, unless it went back untried, and one for each page that was made from its answer."""
        trace, capture, error = self.exchange.trace, self.exchange.capture, self.exchange.error
        if trace.ended is None and error and error.fault == Fault.WITHDRAWN:
            return []
        if capture and capture.place and self.result.is_fetched:
            outcome = Outcome.ANSWERED
        else:
            outcome = Outcome.UNSENT if trace.ended is None else Outcome.FAILED
        started, ended = round(trace.started, 4), round(trace.started + trace.seconds, 4)
        sent = Fetch("", outcome, started, ended, reason=self.result.reason, address=trace.address, worker=worker)
        made = Fetch("", Outcome.UNSENT, ended, ended, worker=worker)
        stored = self.result.stored
        return [
            self._line(sent, self.lease.entry, capture, stored[0] if stored else None),
            *(self._line(made, other.entry, other.item.capture, other) for other in stored[1:]),
        ]

    def passed_documents(self, scope: Scope) -> set[int]:
        """The hashed addresses of the linked documents that only DOCUMENTS would fetch."""
        pages = (stored for stored, page in self.pages.items() if not _BY_ADDRESS.isdisjoint(page.out_of_scope))
        links = (link for stored in pages for link in stored.item.page.links if link.follow)
        named = (link for link in links if looks_like_document(link.target))
        passed = (link.target for link in named if scope.refusal(link.target, link.kind) in _BY_ADDRESS)
        return {xxh3_64_intdigest(url.encode(), seed=4) >> 1 for url in passed}

    def acknowledgement(self, lines: Sequence[Fetch], passed_documents: Collection[int] = ()) -> Ack:
        """`lines` and `passed_documents` are the report's own."""
        result, capture, pages = self.result, self.exchange.capture, self.pages.values()
        scored = [page.links for page in pages if page.links]
        counts = Counter(result.counts)
        for some in (*map(counts_of, lines), *self._page_counts()):
            counts.update(some)
        counts.update(f"unfollowed:{one.reason}" for one in result.unfollowed)
        documents = [page.text.document for page in pages if page.text.document]
        return Ack(
            self.lease,
            result.ending,
            self.exchange.trace.ended,
            max(result.rest_seconds, retry_after_seconds(capture) if capture else 0),
            additions=[*(addition for links in scored for addition in links.additions), *result.additions],
            covered=result.covered,
            notes=result.notes,
            gain=Gain(
                counts["documents"],
                counts["new_words"],
                [key for page in pages for key in page.text.hashes],
                any(Flag.NEEDS_JAVASCRIPT in document.flags for document in documents),
                passed_documents,
            ),
            evidence=evidence_of(self.lease, result, self.pages) if isinstance(result.ending, Answered) else None,
            standing=scored[-1].standing if scored else Standing(),
            counts=counts,
        )

    def _document(self, stored: Stored) -> Document | None:
        return self.pages[stored].text.document if stored in self.pages else stored.item.document

    def _line(self, times: Fetch, entry: Entry, capture: Capture | None, stored: Stored | None) -> Fetch:
        document = stored.item.document if stored else None
        text = self.pages[stored].text if stored and stored in self.pages else None
        return replace(
            times,
            url=entry.url,
            kind=entry.kind,
            depth=entry.depth,
            referrer=entry.referrer,
            status=capture.status if capture else 0,
            size_bytes=len(capture.body) if capture else 0,
            warc=capture.place if capture else None,
            document=document.id if document and stored and not stored.is_provisional else "",
            language=document.language if document else "",
            new_characters=text.characters.total() if text else 0,
            new_words=text.words.total() if text else 0,
            links=stored.item.links_written if stored else 0,
            change=stored.change if stored else "",
        )

    def _page_counts(self) -> Iterator[dict[str, int]]:
        """What a line of the log does not say: flags, links that were left out, and words in a second language."""
        for stored, page in self.pages.items():
            yield page.unfollowed_counts()
            if not stored.item.page.document and (name := unread_format(stored.item.capture)):
                yield {f"unread:{name}": 1}
            if (document := page.text.document) and not stored.is_provisional:
                yield {f"flag:{flag}": 1 for flag in document.flags}
                yield {f"words:{document.language}": -page.text.words.total()}
                yield {f"words:{language}": count for language, count in page.text.words.items()}
