"""From an archive's records to labelled pages and redirects."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from tldcrawl import urls
from tldcrawl.archive.reader import Found
from tldcrawl.archive.takedowns import Takedowns
from tldcrawl.ingest.survey import Slice, is_robots
from tldcrawl.records import Capture, Document, Flag, Page
from tldcrawl.text.decoding import charset_of, decode
from tldcrawl.text.language import Identifier, load_identifier
from tldcrawl.text.page import PageOptions, is_html, read_page, text_document

_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class IngestOptions:
    page: PageOptions = field(default_factory=PageOptions)
    model: str | None = None


@dataclass(frozen=True, slots=True)
class Redirect:
    source: str
    target: str


@dataclass
class PageReader:
    """Each response that gives neither a page nor a redirect is counted in `skipped` under its reason."""

    options: IngestOptions
    takedowns: Takedowns = field(default_factory=Takedowns)
    no_training_hosts: frozenset[str] = frozenset()
    unchanged: Callable[[str], Page] = lambda url: Page(None)  # the page that a revisit record stands for
    skipped: Counter[str] = field(default_factory=Counter)

    def documents(self, piece: Slice) -> Iterator[Document]:
        return (item.document for item in self.read(piece) if isinstance(item, Page) and item.document)

    def read(self, piece: Slice) -> Iterator[Page | Redirect]:
        """Every page has a document."""
        model = identifier(self.options.model)
        for found in piece.records():
            if found.record.kind not in ("response", "revisit", "conversion"):
                continue
            item = self._extract(found)
            if isinstance(item, str):
                self.skipped[item] += 1
            elif isinstance(item, Redirect):
                yield item
            elif item.document:
                links = tuple(link for link in item.links if not self.takedowns.covers(link.target))
                yield Page(self._labelled(item.document, model), links)

    def _extract(self, found: Found) -> Page | Redirect | str:
        record = found.record
        if not (url := urls.canonical(record.url)):
            return "not an http or https URL"
        if self.takedowns.covers(url):
            return "forgotten"
        if record.kind == "revisit":
            page = self.unchanged(url)
            return page if page.document else "revisit of a page stored elsewhere"
        if record.kind == "conversion":
            media_type = record.fields.get("content-type", "text/plain")
            if not media_type.lower().startswith("text/plain"):
                return "not HTML"
            text = decode(record.block, charset_of(media_type) or "utf-8")
            return Page(text_document(url, record.date, text, found.place))
        if not (capture := record.capture(found.place)):
            return "no HTTP response in the record"
        return self._from_response(replace(capture, url=url))

    def _from_response(self, capture: Capture) -> Page | Redirect | str:
        if is_robots(capture.url) and not (capture.status == 200 and is_html(capture)):
            return "robots.txt"
        if capture.status in _REDIRECTS and (target := _redirect_target(capture)) and target != capture.url:
            return "forgotten" if self.takedowns.covers(target) else Redirect(capture.url, target)
        if capture.status != 200:
            return f"status {capture.status}"
        page = read_page(capture, self.options.page)
        return page if page.document else "not HTML"

    def _labelled(self, document: Document, model: Identifier) -> Document:
        host = urls.host(document.url)
        if host in self.no_training_hosts:
            document = with_flag(document, Flag.NO_AI_TRAINING)
        return model.label(document, host.rstrip(".").rpartition(".")[2])


def with_flag(document: Document, flag: Flag) -> Document:
    return document if flag in document.flags else replace(document, flags=(*document.flags, flag))


def _redirect_target(capture: Capture) -> str | None:
    """Browsers read the header's bytes as UTF-8."""
    location = capture.header("Location").encode("latin-1").decode("utf-8", "replace")
    return urls.canonical(location, capture.url) if location else None


@lru_cache(maxsize=1)
def identifier(model: str | None) -> Identifier:
    """A worker reads many slices."""
    return load_identifier(model)
