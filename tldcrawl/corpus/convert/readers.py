"""Reads the documents of one task's input: a file of a crawl folder, or a slice of an archive."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import orjson

from tldcrawl import urls
from tldcrawl.corpus.convert.routing import language_share, routed
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.engine.checkpoints import file_fingerprint, fingerprint
from tldcrawl.folder.layout import parse_document, read_lines
from tldcrawl.folder.log import parse_fetch
from tldcrawl.ingest import IngestOptions, PageReader, Slice
from tldcrawl.ingest.pages import identifier
from tldcrawl.records import UNDETERMINED, Document, Flag, Genre, Outcome, Paragraph, WarcPlace
from tldcrawl.text.cleaning import clean
from tldcrawl.text.codes import known_code
from tldcrawl.text.language import Identifier
from tldcrawl.text.metadata.quality import sample_of, text_quality
from tldcrawl.text.metadata.wordlists import word_flags
from tldcrawl.text.page import PageOptions
from tldcrawl.warc.dates import utc_date
from tldcrawl.warc.open_files import finished_path

_UNREADABLE = (ValueError, TypeError, KeyError, AttributeError, OverflowError)
_CODE = re.compile("[a-z]{3}")
_SPDX_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9.+-]{0,63}")


@dataclass(frozen=True)
class LanguageModel:
    """Names a language model, so that each worker can load the same one."""

    name: str | None
    fingerprint: str

    def load(self) -> Identifier:
        if identifier(self.name).fingerprint != self.fingerprint:  # a Dask worker outlives a build
            identifier.cache_clear()
        return identifier(self.name)


def find_model(name: str | None) -> LanguageModel:
    identifier.cache_clear()
    return LanguageModel(name, identifier(name).fingerprint)


@dataclass(frozen=True)
class CrawlFile:
    """A file of `text/`, or one of `log/`, which only adds to the counts of what was read."""

    crawl: str
    path: Path
    is_log: bool
    model: LanguageModel  # identifies the documents that name no language, as another tool's may not
    is_stale: bool  # the crawl had another model, so all of them are identified and scored again

    def key(self) -> str:
        try:
            content = file_fingerprint(self.path)
        except FileNotFoundError:  # a running crawl has just finished the file
            content = file_fingerprint(finished_path(self.path))
        return fingerprint(
            self.crawl, self.is_log, content, not self.is_log and (self.model.fingerprint, self.is_stale)
        )

    def documents(self, read: Counter[str], skipped: Counter[str]) -> Iterator[CorpusDocument]:
        for line in read_lines(self.path):
            try:
                if not self.is_log:
                    page = _checked(parse_document(line))
                    if self.is_stale or (page.language == UNDETERMINED and not orjson.loads(line).get("language")):
                        page = self.model.load().label(page, urls.tld(page.url))
                    if page.quality is None:
                        page = _with_word_flags(page)
                    elif self.is_stale:
                        page = _rescored(page)
                    yield from _documents_of(page, self.crawl, read)
                elif (fetch := parse_fetch(line)).outcome == Outcome.ANSWERED and not fetch.document:
                    read.update(other_responses=1, other_bytes=fetch.size_bytes)
            except _UNREADABLE:
                skipped["unreadable line"] += 1


@dataclass(frozen=True)
class ArchiveSlice:
    """A run of an archive's records, which go through the crawl's own text extraction."""

    name: str
    slice: Slice
    digest: str
    model: LanguageModel

    def key(self) -> str:
        cut = (self.slice.offset, self.slice.skip, self.slice.count)
        return fingerprint(self.name, self.digest, cut, self.model.fingerprint)

    def documents(self, read: Counter[str], skipped: Counter[str]) -> Iterator[CorpusDocument]:
        self.model.load()
        options = IngestOptions(PageOptions(links=False), self.model.name)
        reader = PageReader(options, skipped=skipped)
        for document in reader.documents(self.slice):
            yield from _documents_of(document, self.name, read)


InputPart = CrawlFile | ArchiveSlice


def _checked(document: Document) -> Document:
    """Normalises a document that another tool may have written. Raises one of `_UNREADABLE` if it is invalid."""
    if not (url := urls.canonical(document.url)):
        raise ValueError(document.url)
    place, quality = document.warc, document.quality
    return replace(
        document,
        id=str(document.id or ""),
        url=url,
        title=clean(document.title),
        language=_checked_code(document.language),
        script=document.script if re.fullmatch("[A-Z][a-z]{3}", document.script or "") else "Zzzz",
        confidence=float(document.confidence or 0),
        flags=tuple(map(str, document.flags)),
        size_bytes=int(document.size_bytes or 0),
        published=utc_date(str(document.published)[:10])[:10],
        license=name if _SPDX_NAME.fullmatch(name := str(document.license)) else "",
        genre=document.genre if document.genre in tuple(Genre) else "",
        quality=float(quality) if isinstance(quality, int | float) and 0 <= quality <= 1 else None,
        paragraphs=tuple(
            Paragraph(text, _checked_code(p.language), float(p.confidence or 0), tuple(map(str, p.flags)))
            for p in document.paragraphs
            if (text := clean(p.text))
        ),
        warc=place and WarcPlace(str(place.file), int(place.offset), int(place.length), str(place.record_id)),
    )


def _checked_code(language: str) -> str:
    return (language if _CODE.fullmatch(language) else known_code(language)) or UNDETERMINED


def _documents_of(page: Document, input_name: str, read: Counter[str]) -> list[CorpusDocument]:
    parts = routed(page)
    documents = []
    for number, (part, positions) in enumerate(parts):
        documents.append(
            replace(
                _converted(_rescored(part) if len(parts) > 1 else part, input_name),
                page_part=number,
                page_documents=len(parts),
                page_language=page.language,
                page_share=round(language_share(page, part.language), 3),
                paragraph_positions=list(positions),
            )
        )
    read.update(documents=1, page_bytes=page.size_bytes, text_bytes=len(page.text.encode()))
    read["routed"] += sum(document.is_routed for document in documents)
    return documents


def _rescored(document: Document) -> Document:
    """With the quality of its text as it is now. One that has none keeps none."""
    return document if document.quality is None else replace(document, quality=text_quality(_sound_text(document)))


def _with_word_flags(document: Document) -> Document:
    """Checks it for adult text and spam, which the first release and other tools did not."""
    flags = word_flags(text := _sound_text(document), sample_of(text).lower().split())
    return replace(document, flags=(*document.flags, *sorted(flags.difference(document.flags))))


def _sound_text(document: Document) -> str:
    return "\n".join(paragraph.text for paragraph in document.paragraphs if not paragraph.flags)


def _converted(document: Document, input_name: str) -> CorpusDocument:
    return CorpusDocument(
        url=document.url,
        date=utc_date(document.date),
        script=document.script,
        input=input_name,
        language=document.language,
        paragraphs=[paragraph.text for paragraph in document.paragraphs],
        paragraph_flags=[str(next(iter(paragraph.flags), "")) for paragraph in document.paragraphs],
        title=document.title,
        confidence=document.confidence,
        flags=[str(flag) for flag in document.flags if flag != Flag.DUPLICATE],
        page_id=document.id,
        first_seen=utc_date(document.first_seen)[:10],
        published=document.published,
        license=document.license,
        genre=str(document.genre),
        quality=document.quality,
        **({f"warc_{name}": value for name, value in asdict(document.warc).items()} if document.warc else {}),
    )
