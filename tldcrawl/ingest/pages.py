"""From an archive's records to labelled pages and redirects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from tldcrawl import urls
from tldcrawl.batches import batches
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.http.codings import decoded_body
from tldcrawl.ingest.datasets import UNREADABLE_ROW, described, is_row
from tldcrawl.ingest.optouts import rules_kind
from tldcrawl.ingest.responses import archived_response, holds_page
from tldcrawl.ingest.survey import Slice
from tldcrawl.records import SITE_RULES, Capture, Document, Flag, Kind, Page
from tldcrawl.text.decoding import charset_of, decode
from tldcrawl.text.language import Identifier, load_identifier
from tldcrawl.text.page import PageOptions, Response, is_file, is_html, text_document, unread_format
from tldcrawl.text.steps import BATCH_BYTES, edges, extract_all, inflated_bytes, label_all
from tldcrawl.warc.reader import MAX_FILE_BYTES, Found

NOT_READ = "not read: "  # starts the reason for a file, before the name of its format
_ELSEWHERE = "revisit of a page stored elsewhere"
_LEAST_RECORD_BYTES = BATCH_BYTES // 32  # so that a batch has at most 32 pages


@dataclass(frozen=True)
class IngestOptions:
    """How pages are read, and the language model that labels them."""

    page: PageOptions = field(default_factory=PageOptions)
    model: str | None = None


@dataclass(frozen=True, slots=True)
class Redirect:
    """A row of `redirects/`."""

    source: str
    target: str


@dataclass
class PageReader:
    """Reads slices of archives. A response that gives no page or redirect is counted in `skipped` under its reason."""

    options: IngestOptions
    takedowns: Takedowns = field(default_factory=Takedowns)
    unchanged: Callable[[str], Page] = lambda url: Page(None)  # the page that a revisit record stands for
    skipped: Counter[str] = field(default_factory=Counter)

    def documents(self, piece: Slice) -> Iterator[Document]:
        return (item.document for item in self.read(piece) if isinstance(item, Page) and item.document)

    def read(self, piece: Slice) -> Iterator[Page | Redirect]:
        """Every page has a document."""
        model = identifier(self.options.model)
        records = ((found, self._response(found)) for found in piece.records() if holds_page(found.record))
        for batch in batches(records, lambda pair: self._size(*pair), BATCH_BYTES):
            items = self._read_batch(batch)
            labelled = iter(label_all([item for item in items if isinstance(item, Page)], model))
            for item in items:
                if isinstance(item, str):
                    self.skipped[item] += 1
                else:
                    yield next(labelled) if isinstance(item, Page) else item

    def _response(self, found: Found) -> Capture | None:
        if (capture := archived_response(found.record, found.place)) is None:
            return None
        body, is_cut = decoded_body(capture, self.options.page.max_page_bytes)
        return capture if is_cut else replace(capture, decoded=body)

    def _size(self, found: Found, capture: Capture | None) -> int:
        size = inflated_bytes(capture, self.options.page) if capture else len(found.record.block)
        return max(size, _LEAST_RECORD_BYTES)

    def _read_batch(self, batch: list[tuple[Found, Capture | None]]) -> list[Page | Redirect | str]:
        items = [self._sorted_out(*pair) for pair in batch]
        results: dict[int, Page | Redirect | str] = {
            n: one for n, one in enumerate(items) if not isinstance(one, tuple)
        }
        by_options: dict[PageOptions, dict[int, Response]] = {}
        for n, item in enumerate(items):
            if isinstance(item, tuple):
                by_options.setdefault(self._page_options(batch[n][0]), {})[n] = item
        for options, responses in by_options.items():
            for n, page in zip(responses, extract_all(responses.values(), options), strict=True):
                results[n] = self._result(responses[n][0], page, options)
        return [results[n] for n in range(len(items))]

    def _page_options(self, found: Found) -> PageOptions:
        """A file that was handed over is read even without `documents`."""
        page = self.options.page
        return replace(page, documents=True, max_document_bytes=MAX_FILE_BYTES) if found.record.is_handed_file else page

    def _sorted_out(self, found: Found, capture: Capture | None) -> Response | Page | str:
        """The response to read, or the page of a record that needs no reading, or the reason to skip it."""
        record = found.record
        if not (url := urls.canonical(record.url)):
            return UNREADABLE_ROW if is_row(record) and not record.url else "not an http or https URL"
        if self.takedowns.covers(url):
            return "forgotten"
        if (asked_as := record.fields.get("tldcrawl-kind")) in (Kind.REQUISITE, Kind.RESOURCE):
            return asked_as
        if record.kind == "conversion" and not record.is_converted_page:
            media_type = record.fields.get("content-type", "text/plain")
            if not media_type.lower().startswith("text/plain"):
                return "not HTML"
            text = decode(record.block, charset_of(media_type) or "utf-8")
            document = described(text_document(url, record.date, text, found.place), record)
            return Page(replace(document, flags=tuple(sorted({*document.flags, Flag.EXTRACTED}))))
        if record.kind == "revisit":
            unchanged, page = Capture(url, record.date, 304, (), b""), self.unchanged(url)
            return Page(page.document, edges(unchanged, page, self.takedowns).links) if page.document else _ELSEWHERE
        if capture and record.is_handed_file and not (is_html(capture) or is_file(capture)):
            return "not the kind of file that its name says"
        if capture is None:
            return "no HTTP response in the record"
        is_page = capture.kind not in SITE_RULES and capture.status == 200
        if (kind := rules_kind(record)) and not (is_page and is_html(capture)):
            return "tdmrep.json" if kind == Kind.TDMREP else "robots.txt"
        return capture, frozenset()  # its site's files may be in any archive, so their opt-outs are set later

    def _result(self, capture: Capture, page: Page, options: PageOptions) -> Page | Redirect | str:
        leads = edges(capture, page, self.takedowns)
        if leads.redirect:
            return Redirect(leads.source, leads.redirect)
        if page.document:
            return Page(page.document, leads.links)
        if name := unread_format(capture, options):
            return NOT_READ + name
        return "not HTML" if capture.status == 200 else f"status {capture.status}"


@lru_cache(maxsize=1)
def identifier(model: str | None) -> Identifier:
    """A worker reads many slices."""
    return load_identifier(model)
