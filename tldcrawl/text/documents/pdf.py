"""Reads a PDF with pdfium, and rebuilds its paragraphs from the places of its characters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import attrgetter
from subprocess import SubprocessError
from time import process_time
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from tldcrawl.records import Flag
from tldcrawl.text.documents.columns import Column, columns_of
from tldcrawl.text.documents.contents import Contents, Request
from tldcrawl.text.documents.glyphs import Run, read_runs
from tldcrawl.text.documents.lines import lines_of, rows_of, shrink_drop_caps
from tldcrawl.text.documents.paragraphs import heading_of, paragraphs_of
from tldcrawl.text.documents.running_heads import without_running_heads
from tldcrawl.text.documents.scans import MOST_STAMPED_CHARACTERS, is_ocr_layer, is_picture
from tldcrawl.text.documents.textpages import TextPages
from tldcrawl.text.documents.timers import start_timers

_LEAST_SCANS = 0.2  # of the pages. Fewer are a cover, photographs and advertisements
_LEAST_OTHER_TEXT = 1000  # characters beside the scans that are worth keeping
_BATCH_SECONDS = 0.02  # of CPU
_TURNS = attrgetter("turns")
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
            _recognise_scans(document, pages, request)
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


def _recognise_scans(document: pypdfium2.PdfDocument, pages: _Pages, request: Request) -> None:
    from tldcrawl.text.documents.ocr import recognised_runs

    for number, place in pages.scans.items():
        start_timers(request.limits)
        try:
            with closing(document[number]) as page:
                pages.runs[place] = recognised_runs(page, request)
        except SubprocessError:  # one page that Tesseract fails on does not cost the others
            pages.runs[place], pages.is_cut = [], True


def _metadata(document: pypdfium2.PdfDocument, key: str) -> str:
    with suppress(UnicodeError):
        return str(document.get_metadata_value(key))
    return ""


def _read_pages(document: pypdfium2.PdfDocument, request: Request) -> _Pages:
    limits, pages = request.limits, _Pages()
    numbers = iter(range(min(len(document), limits.pages)))
    while pages.characters <= limits.characters:
        with ExitStack() as opened:
            if not (batch := _open_batch(document, numbers, opened)):
                break
            counted: list[tuple[Any, int]] = []
            for number, page, text in batch:
                if (room := limits.characters - pages.characters) < 0:
                    break
                count = pdfium.FPDFText_CountChars(text)
                has_layer = is_ocr_layer(text, count)
                pages.ocr_layers += has_layer
                if request.distrusts_fonts or (count <= MOST_STAMPED_CHARACTERS and not has_layer and is_picture(page)):
                    pages.scans[number] = len(pages.runs) + len(counted)
                else:
                    pages.characters += count
                counted.append((text, min(count, room)))
            pages.runs += read_runs(TextPages(counted))
    if not pages.runs:
        raise ValueError("no page can be read")
    pages.is_cut = len(pages.runs) < len(document) or pages.characters > limits.characters
    return pages


def _open_batch(
    document: pypdfium2.PdfDocument, numbers: Iterator[int], opened: ExitStack
) -> list[tuple[int, Any, Any]]:
    """The next pages that are not damaged: the number of each, and pdfium's handles of it and of its text.

    NumPy takes little longer for ten pages than for one. A batch is what pdfium loads in a fixed time, since that also
    bounds its memory, which a page of drawings can fill. A page's text is the same in any batch.
    """
    batch, end = [], process_time() + _BATCH_SECONDS
    for number in numbers:
        if page := pdfium.FPDF_LoadPage(document.raw, number):
            opened.callback(pdfium.FPDF_ClosePage, page)
            text = pdfium.FPDFText_LoadPage(page)
            opened.callback(pdfium.FPDFText_ClosePage, text)
            batch.append((number, page, text))
            if process_time() > end:
                break
    return batch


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
        by_turns = [[*alike] for _, alike in groupby(sorted(runs, key=_TURNS), _TURNS)]
        main_runs, *others = sorted(by_turns, key=lambda alike: (-len(alike), alike[0].order)) or [[]]
        shrink_drop_caps(main_runs)
        upright.append(rows_of(main_runs))
        lines = (lines_of(rows_of(other)) for other in others)
        turned.append([Column(some, is_aside=True) for some in lines if some])
    return [[*columns_of(rows), *asides] for rows, asides in zip(without_running_heads(upright), turned, strict=True)]
