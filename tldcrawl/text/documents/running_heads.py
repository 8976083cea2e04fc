"""Running heads, running feet and page numbers, which would land inside the sentences that cross pages."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tldcrawl.text.documents.glyphs import Run

Rows = list[list[Run]]

_MOST_ROWS = 4  # at each edge of a page
_LEAST_HEADED = 0.3  # of the pages
_NUMBER = re.compile(r"(?=[\divxl])(?:\d+|\bl?x{0,3}(?:ix|iv|v?i{0,3})\b)")
_PAGE_NUMBER = re.compile(r"[-–—(\[ ]*(?:\d{1,4}(?: ?/ ?\d{1,4})?|(?=[ivxl])l?x{0,3}(?:ix|iv|v?i{0,3}))[-–—)\] ]*")


class _EdgeRow(NamedTuple):
    """A row near the top or the foot of its page."""

    height: int
    wording: str  # without numbers and spaces
    opening: str  # the first word
    stands_apart: bool
    is_number: bool


def without_running_heads(pages: Sequence[Rows]) -> list[Rows]:
    """Peels from each edge the rows that recur at the same height, but for their numbers."""
    from_foot = [rows[::-1] for rows in _without_first_rows(pages)]
    return [rows[::-1] for rows in _without_first_rows(from_foot)]


def _without_first_rows(pages: Sequence[Rows]) -> list[Rows]:
    edges = [[_edge_row(rows, number) for number in range(min(len(rows), _MOST_ROWS))] for rows in pages]
    every = [row for edge in edges for row in edge]
    least = 2 if len(pages) <= 4 else 3
    wordings = Counter((row.height, row.wording) for row in every)
    # A head that names its section changes from page to page, but it stands apart, and starts as others do.
    openings = Counter((row.height, row.opening) for row in every if row.stands_apart)
    recurring = {row for row in every if wordings[row.height, row.wording] >= least}
    likely = Counter(row.height for row in every if row in recurring or openings[row.height, row.opening] >= least)
    # "Article 5" may start several pages, but at a height where the others have their text.
    heights = Counter(row.height for row in every)
    margin = {height for height, count in likely.items() if 2 * count > heights[height]}
    are_copies = all(_texts(one) == _texts(other) for one, other in pairwise(pages))
    kept = []
    for rows, edge in zip(pages, edges, strict=True):
        start = 0
        for row in edge:
            # The titles of chapters also start alike, but on few pages.
            is_usual = likely[row.height] >= _LEAST_HEADED * len(pages)
            is_apart = row.stands_apart and is_usual and (start == 0 or openings[row.height, row.opening] >= least)
            is_head = row.height in margin and (is_apart or row in recurring) and not are_copies
            if not (is_head or (start == 0 and row.is_number)):
                break
            start += 1
        kept.append(rows[start:])
    return kept


def _texts(rows: Rows) -> list[str]:
    return [run.text for row in rows for run in row]


def _edge_row(rows: Rows, number: int) -> _EdgeRow:
    text = " ".join(run.text.strip() for run in rows[number])
    words = _NUMBER.sub("", text).split() or [""]
    height, is_number = round(rows[number][0].baseline / 2), bool(_PAGE_NUMBER.fullmatch(text))
    return _EdgeRow(height, "".join(words), words[0], _stands_apart(rows, number), is_number)


def _stands_apart(rows: Rows, number: int) -> bool:
    first = rows[number][0]
    return number + 1 == len(rows) or abs(rows[number + 1][0].baseline - first.baseline) > 1.8 * first.size
