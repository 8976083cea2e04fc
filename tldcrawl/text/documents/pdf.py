"""Reads a PDF with pdfium, and rebuilds its paragraphs from the places of its characters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain
from subprocess import SubprocessError
from time import process_time

import pypdfium2

from tldcrawl.records import Flag
from tldcrawl.text.documents.columns import Column, columns_of
from tldcrawl.text.documents.contents import Contents, Request
from tldcrawl.text.documents.glyphs import Run, read_runs
from tldcrawl.text.documents.lines import lines_of, rows_of, shrink_drop_caps
from tldcrawl.text.documents.ocr import MOST_STAMPED_CHARACTERS, is_ocr_layer, is_picture, recognised_runs
from tldcrawl.text.documents.paragraphs import heading_of, paragraphs_of
from tldcrawl.text.documents.running_heads import without_running_heads
from tldcrawl.text.documents.textpages import TextPages
from tldcrawl.text.documents.timers import start_timers

_LEAST_SCANS = 0.2  # of the pages. Fewer are a cover, photographs and advertisements
_LEAST_OTHER_TEXT = 1000  # characters beside the scans that are worth keeping
_BATCH_SECONDS = 0.02  # of CPU
_PRESENTATION = re.compile("PowerPoint|Impress|Keynote|Beamer|Google Slides")


@dataclass(slots=True)
class _Pages:
    """What has been read of a file."""

    runs: list[list[Run]] = field(default_factory=list)
    scans: dict[int, int] = field(default_factory=dict)  # for each scanned page's number, its place in `runs`
    characters: int = 0  # on the other pages
    ocr_layers: int = 0
    is_cut: bool = False


def read(body: bytes, request: Request) -> Contents:
    with closing(pypdfium2.PdfDocument(body)) as document:
        pages = _read_pages(document, request)
        if not request.distrusts_fonts:
            _acquit_captioned(pages)
        is_scanned = len(pages.scans) >= _LEAST_SCANS * len(pages.runs) or request.distrusts_fonts
        flags = {Flag.OCR} if 2 * pages.ocr_layers > len(pages.runs) else set()
        if is_scanned and request.ocr:
            for number, place in pages.scans.items():
                start_timers(request.limits)
                try:
                    with closing(document[number]) as page:
                        pages.runs[place] = recognised_runs(page, request)
                except SubprocessError:  # one page that Tesseract fails on does not cost the others
                    pages.runs[place], pages.is_cut = [], True
            flags.add(Flag.OCR)
        elif is_scanned:
            is_mostly = 2 * len(pages.scans) >= len(pages.runs) and pages.characters < _LEAST_OTHER_TEXT
            flags.add(Flag.SCANNED if is_mostly or not pages.characters else Flag.HAS_SCANS)
        title, created, program = (_metadata(document, key) for key in ("Title", "CreationDate", "Creator"))
    columns = _columns(pages.runs)
    return Contents(
        paragraphs_of([*chain.from_iterable(columns)]),
        title,
        heading_of(next(filter(None, columns), [])),
        created.removeprefix("D:")[:8],
        bool(_PRESENTATION.search(program)),
        [*flags, *[Flag.TRUNCATED] * pages.is_cut],
    )


def _metadata(document: pypdfium2.PdfDocument, key: str) -> str:
    with suppress(UnicodeError):
        return str(document.get_metadata_value(key))
    return ""


def _read_pages(document: pypdfium2.PdfDocument, request: Request) -> _Pages:
    limits, pages = request.limits, _Pages()
    for batch in _batches(document, min(len(document), limits.pages)):
        counted: list[tuple[object, int]] = []
        for number, text in batch.items():
            if (room := limits.characters - pages.characters) < 0:
                break
            count = text.count_chars()
            has_layer = is_ocr_layer(text, count)
            pages.ocr_layers += has_layer
            is_scan = count <= MOST_STAMPED_CHARACTERS and not has_layer and is_picture(text.page)
            if is_scan or request.distrusts_fonts:
                pages.scans[number] = len(pages.runs) + len(counted)
            else:
                pages.characters += count
            counted.append((text.raw, min(count, room)))
        pages.runs += read_runs(TextPages(counted))
        if pages.characters > limits.characters:
            break
    if not pages.runs:
        raise ValueError("no page can be read")
    pages.is_cut = len(pages.runs) < len(document) or pages.characters > limits.characters
    return pages


def _batches(document: pypdfium2.PdfDocument, count: int) -> Iterator[dict[int, pypdfium2.PdfTextPage]]:
    """The first `count` pages by their numbers, without the damaged ones. Those of a batch are open until the next.

    NumPy takes little longer for ten pages than for one. A batch is what pdfium loads in a fixed time, since that also
    bounds its memory, which a page of drawings can fill. A page's text is the same in any batch.
    """
    batch, start = {}, process_time()
    for number in range(count):
        with suppress(pypdfium2.PdfiumError):
            batch[number] = document[number].get_textpage()
        if batch and (number + 1 == count or process_time() - start > _BATCH_SECONDS):
            yield batch
            for text in batch.values():
                text.page.close()
            batch, start = {}, process_time()


def _acquit_captioned(pages: _Pages) -> None:
    """A scanner stamps every page alike. A picture with words of its own is a slide, or a page of a picture book."""
    if len(pages.runs) == 1:
        return
    texts = {number: "".join(run.text for run in pages.runs[place]) for number, place in pages.scans.items()}
    wordings = {number: "".join(filter(str.isalpha, text)) for number, text in texts.items()}
    counts = Counter(wordings.values())
    for number, wording in wordings.items():
        if wording and counts[wording] == 1:
            del pages.scans[number]
            pages.characters += len(texts[number])


def _columns(pages: list[list[Run]]) -> list[list[Column]]:
    """Each page's, in reading order. Text that is turned against the rest of its page, as a stamp is, is set aside."""
    upright, turned = [], []
    for runs in pages:
        directions = [turns for turns, _ in Counter([run.turns for run in runs]).most_common()] or [0]
        main_runs, *others = ([run for run in runs if run.turns == turns] for turns in directions)
        shrink_drop_caps(main_runs)
        upright.append(rows_of(main_runs))
        lines = (lines_of(rows_of(other)) for other in others)
        turned.append([Column(some, is_aside=True) for some in lines if some])
    return [[*columns_of(rows), *asides] for rows, asides in zip(without_running_heads(upright), turned, strict=True)]
