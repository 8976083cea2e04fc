"""Paragraphs from the columns of a whole document. One goes on across columns and pages, past any notes between."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile

from tldcrawl.text.documents.columns import Column
from tldcrawl.text.documents.glyphs import usual_size
from tldcrawl.text.documents.lines import Line

_SAME_SIZE = 0.93  # the least ratio of two font sizes in one paragraph
_NEARBY_LINES = 4
_SENTENCE_END = re.compile(r"[.!?:。！？؟।።][\"'”’»)\]]*$")
_BEFORE_NUMBER = re.compile(r"\b[A-Z][a-z]{1,2}\.$")  # No., Na., Art.
_CLAUSE_END = re.compile(r"(?:[;,:.–—-]|[;,] \w{1,5})$")
_BULLETS = "•▪◦●■‣"
_LABEL = re.compile(r"[-*–]\s|\(?(?:\d{1,3}|[a-z]{1,2}|[ivx]{1,5})\)\s|\d{1,3}(?:\.\d+)*\.[-\s]")
_FIRST_WORD = re.compile(r"[\u3000-\u9fff]|\S+")


@dataclass(slots=True)
class _Placed:
    """A line, and where it stands in its column."""

    line: Line
    column: int
    is_aside: bool
    table_column: int | None  # in a table, roughly where its column starts
    room: float  # what it leaves free at its end, in points
    measure: float  # how long it could have been


def paragraphs_of(columns: Sequence[Column]) -> list[list[str]]:
    """The lines of each paragraph. Footnotes and other small print follow the paragraph that they interrupt."""
    body_size = usual_size(chain.from_iterable(column.lines for column in columns))
    leadings = _leadings(columns)
    paragraphs: list[list[str]] = []
    # One paragraph of the text, one of the notes, and one of each column of a table
    unfinished: dict[tuple[bool, int | None], tuple[_Placed, list[str]]] = {}
    for placed in _placed(columns):
        is_note = placed.is_aside or placed.line.size < _SAME_SIZE * body_size
        last, lines = unfinished.get((is_note, placed.table_column), (None, []))
        if last is None or not _goes_on(
            last, placed, leadings.get(last.line.size, 1.2 * last.line.size), len(lines) > 1
        ):
            lines = []
            paragraphs.append(lines)
        lines.append(placed.line.text)
        unfinished[is_note, placed.table_column] = placed, lines
    return paragraphs


def heading_of(first_page: Sequence[Column]) -> str:
    """The first lines in the page's largest type, if that is larger than the rest."""
    lines = [line for column in first_page for line in column.lines if sum(map(str.isalpha, line.text[:40])) > 2]
    sizes = [line.size for line in lines]
    if not lines or (largest := max(sizes)) < 1.1 * min(sizes):
        return ""
    return " ".join(line.text for line in takewhile(lambda line: line.size == largest, lines[sizes.index(largest) :]))


def _leadings(columns: Sequence[Column]) -> dict[float, float]:
    """For each font size, the usual step from a line to one that continues its sentence."""
    steps: defaultdict[float, list[float]] = defaultdict(list)
    for column in columns:
        for above, line in pairwise(column.lines):
            if above.size == line.size and not _SENTENCE_END.search(above.text[-6:]):
                steps[line.size].append(line.baseline - above.baseline)
    return {size: min(sorted(found)[len(found) // 2], 2.5 * size) for size, found in steps.items()}


def _placed(columns: Sequence[Column]) -> Iterator[_Placed]:
    for number, column in enumerate(columns):
        least, rights = 0.75 * column.width, [line.right for line in column.lines]
        table_column = round(min(line.left for line in column.lines) / 10) if column.is_in_table else None
        for place, line in enumerate(column.lines):
            # A quotation has a narrower measure than its column, which the lines near it show.
            ends = sorted(rights[max(place - _NEARBY_LINES, 0) : place + _NEARBY_LINES + 1])
            end = ends[-2] if len(ends) > _NEARBY_LINES else ends[-1]  # one line may stick out
            measure = max(end - line.left, least)
            yield _Placed(line, number, column.is_aside, table_column, line.left + measure - line.right, measure)


def _has_leader(text: str) -> bool:
    """As a line of a table of contents or of a form has."""
    return "....." in text or ". . . . ." in text or "_____" in text


def _goes_on(last: _Placed, placed: _Placed, leading: float, is_long: bool) -> bool:
    """`is_long` is whether the paragraph has several lines already."""
    above, line = last.line, placed.line
    em, ending = above.size, above.text[-12:]
    if em < _SAME_SIZE * line.size or line.size < _SAME_SIZE * em or line.starts_note:
        return False
    if line.text[0] in _BULLETS or _has_leader(above.text):
        return False
    has_ended = _SENTENCE_END.search(ending) and not (line.text[0].isdigit() and _BEFORE_NUMBER.search(ending))
    is_lower = line.text[0].islower()
    word = _FIRST_WORD.match(line.text)
    spare = last.room - (line.right - line.left) * (word.end() if word else 0) / len(line.text)
    if _LABEL.match(line.text) and (_CLAUSE_END.search(ending) or spare > em):
        return False
    if last.column != placed.column:
        is_in_doubt = has_ended or placed.table_column is not None
        if last.is_aside or placed.is_aside or (is_in_doubt and not is_lower):
            return False
    elif (step := line.baseline - above.baseline) > 1.25 * leading:
        # Lines may be spaced more widely in one part of a document.
        return is_lower and not has_ended and step < 2.5 * em and spare < em
    elif last.is_aside:
        return not has_ended
    if has_ended and not is_lower:
        return spare < 0.5 * em and abs(line.left - above.left) < 0.5 * em
    if (
        is_lower
        and ending[-1].islower()
        and placed.room < 0.15 * placed.measure
        and abs(line.left - above.left) < 0.1 * em
    ):
        return is_long or spare < 0.5 * last.measure  # a typist may break a line in mid-sentence
    return spare < (0.5 if is_lower else 0.2) * last.measure
