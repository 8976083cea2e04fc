"""The paragraphs of plain-text and PDF documents, whose lines are broken to fit a page."""

from __future__ import annotations

import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

MAX_PDF_PAGES = 2000
MAX_PDF_CONTENT_BYTES = 8_000_000  # of drawing instructions, which pypdf reads at about a megabyte a second
_MAX_PDF_OPERATIONS = 1_000_000  # a drawing can be drawn again by another, without end
MAX_LINES = 200_000
_MAX_WRAPPED_WIDTH = 140

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})
_ENDS = tuple(".!?:。！？؟।።")
_ITEM = re.compile(r"[-•*▪–]\s|\(?(?:\d{1,2}|[a-z])\)\s")
_BROKEN_WORD = re.compile(r"([^\W\d]+)[-\xad]$")


@dataclass(frozen=True, slots=True)
class Extract:
    """A document's title and paragraphs, and whether a limit cut it short."""

    title: str
    paragraphs: list[str]
    cut: bool


class _TooLong(Exception):
    pass


def read_text(text: str) -> Extract:
    lines = re.split(r"\r\n?|[\n\f\u2029]", text, maxsplit=MAX_LINES)
    return Extract("", unwrapped(lines[:MAX_LINES]), len(lines) > MAX_LINES)


def read_pdf(body: bytes) -> Extract:
    """Raises whatever pypdf does for a file that it cannot read. Scanned pages give no text."""
    from pypdf import PdfReader  # most crawls never need it

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports every fault that it mends
    reader = PdfReader(io.BytesIO(body))
    operations = content_bytes = 0

    def count_operation(*_: object) -> None:
        nonlocal operations
        if (operations := operations + 1) > _MAX_PDF_OPERATIONS:
            raise _TooLong

    pages: list[list[str]] = []
    for page in reader.pages[:MAX_PDF_PAGES]:
        contents = page.get_contents()
        content_bytes += len(contents.get_data()) if contents is not None else 0
        if content_bytes > MAX_PDF_CONTENT_BYTES:
            break
        try:
            pages.append(page.extract_text(visitor_operand_before=count_operation).translate(_LIGATURES).splitlines())
        except _TooLong:
            break
    title = reader.metadata.title if reader.metadata else None
    return Extract(str(title or ""), unwrapped(_without_running_heads(pages)), len(pages) < len(reader.pages))


def _without_running_heads(pages: Sequence[list[str]]) -> list[str]:
    """Page numbers, and lines at the edge of a page that recur but for their digits, would land inside sentences."""
    edges = [{number: re.sub(r"[\d\s]", "", page[number]) for number in {0, len(page) - 1} if page} for page in pages]
    counts = Counter(line for edge in edges for line in edge.values())
    return [
        line
        for page, edge in zip(pages, edges, strict=True)
        for number, line in enumerate(page)
        if number not in edge or (edge[number] and counts[edge[number]] < 3)
    ]


def unwrapped(lines: Sequence[str]) -> list[str]:
    lines = [line.strip() for line in lines]
    widths = sorted(len(line) for line in lines if line)
    width = widths[len(widths) * 9 // 10] if widths else 0
    if not 30 <= width <= _MAX_WRAPPED_WIDTH:
        return lines
    paragraphs: list[list[str]] = []
    previous = ""
    for line in lines:
        if _goes_on(previous, line, width):
            paragraphs[-1][-1] = _before_join(previous, line)
            paragraphs[-1].append(line)
        else:
            paragraphs.append([line])
        previous = line
    return ["".join(paragraph) for paragraph in paragraphs]


def _goes_on(previous: str, line: str, width: int) -> bool:
    if not previous or not line or _ITEM.match(line):
        return False
    if previous.endswith(_ENDS) and not line[0].islower():
        return False
    return len(previous) >= (0.4 if line[0].islower() or previous.endswith("-") else 0.75) * width


def _before_join(previous: str, line: str) -> str:
    """A hyphen at the end of a line goes, unless it joins a name or a doubled word such as `anak-anak`."""
    if broken := _BROKEN_WORD.search(previous[-40:]):
        stays = not line[0].islower() or (len(broken[1]) > 2 and line.startswith(broken[1].lower()))
        return previous if stays else previous[:-1]
    return previous if "\u3000" <= previous[-1] <= "\u9fff" else f"{previous} "
