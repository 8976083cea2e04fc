"""A page's reading order: it is cut along its tallest gutter, and so is each part, until only columns are left."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from typing import NamedTuple

from tldcrawl.text.documents.cells import (
    LEAST_BETWEEN_CELLS,
    Rows,
    are_cells,
    are_numbers_of_rows,
    are_two_cells,
    has_close_cells,
)
from tldcrawl.text.documents.direction import is_right_to_left
from tldcrawl.text.documents.glyphs import Run, usual_size
from tldcrawl.text.documents.lines import Line, lines_of, rows_of

_LEAST_GUTTER = 0.7  # ems
_MOST_CUTS = 12  # one within another
_MOST_OPEN_GUTTERS = 40
_FIVE_LETTERS = re.compile(r"(?:[\W\d_]*+[^\W\d_]){5}")
_WIDEST_MARGIN_NOTE = 0.45  # of the column beside it


@dataclass(frozen=True, slots=True)
class Column:
    """Lines that are read from top to bottom."""

    lines: list[Line]
    is_aside: bool = False  # whether it stands outside the flow of the text, as a margin note does
    is_in_table: bool = False  # then its text goes on below it or on the next page, and never beside it

    @property
    def width(self) -> float:
        return max([line.right - line.left for line in self.lines])


class _Gutter(NamedTuple):
    """A strip that no text crosses in the rows `start:end`."""

    left: float
    right: float
    start: int
    end: int

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


def columns_of(rows: Rows, cuts: int = 0) -> list[Column]:
    """In reading order."""
    if not rows:
        return []
    em = usual_size(chain.from_iterable(rows))
    gutters = sorted(_gutters(rows, em), key=lambda each: each.start - each.end) if cuts < _MOST_CUTS else []
    for gutter in gutters:
        beside = rows[gutter.start : gutter.end]
        if _is_space(middle := gutter.middle, beside):
            continue
        left = [part for row in beside if (part := [run for run in row if run.left < middle])]
        right = [part for row in beside if (part := [run for run in row if run.left >= middle])]
        if left and right and _parts_columns(gutter, left, right, em):
            sides = [columns_of(rows_of(chain.from_iterable(side)), cuts + 1) for side in (left, right)]
            if is_right_to_left("".join([run.text for row in beside for run in row])):
                sides.reverse()
            if _is_table(left, right):
                sides = [[replace(column, is_in_table=True) for column in side] for side in sides]
            above, below = columns_of(rows[: gutter.start], cuts + 1), columns_of(rows[gutter.end :], cuts + 1)
            return [*above, *_side_by_side(sides[0], sides[1], em), *below]
    lines = lines_of(rows)
    return [Column(lines)] if lines else []


def _gutters(rows: Rows, em: float) -> Iterator[_Gutter]:
    """Sweeps down the rows, narrowing each open strip to the gaps of the next row. The oldest strips come first.

    This is the layout's hottest loop, so it calls neither `min` nor `max`.
    """
    wide, slack = 1.5 * em, 0.1 * em
    least = em * (LEAST_BETWEEN_CELLS if has_close_cells(rows, _LEAST_GUTTER * em) else _LEAST_GUTTER)
    strips: list[tuple[float, float, int]] = []
    gaps: list[tuple[float, float]] = []
    for number, row in enumerate([*rows, None]):
        above, gaps = gaps, _gaps(row, em) if row else []
        if len(gaps) == len(above) == 2 and abs(gaps[0][1] - above[0][1]) + abs(gaps[1][0] - above[1][0]) < slack:
            continue  # one more full line changes no strip
        narrowed: list[tuple[float, float, int]] = []
        strips.append((-math.inf, math.inf, number))
        for left, right, start in strips:
            is_closed = True
            for a, b in gaps:
                if a < left:
                    a = left
                if b > right:
                    b = right
                if b - a >= least:
                    if b - a > wide or 2 * (b - a) > right - left:
                        is_closed = False
                    for older in narrowed:
                        if older[0] - slack <= a and b <= older[1] + slack:
                            break
                    else:
                        narrowed.append((a, b, start))
            if is_closed and number - start > 1 and right - left < math.inf:
                yield _Gutter(left, right, start, number)
        strips = narrowed[:_MOST_OPEN_GUTTERS]


def _gaps(row: list[Run], em: float) -> list[tuple[float, float]]:
    """Those that may be part of a gutter. A title has wide spaces, and so has a justified line, all alike."""
    gaps, right = [(-math.inf, row[0].left)], row[0].right
    if len(row) > 1:
        space = sorted([b.left - a.right for a, b in pairwise(row)])[len(row) // 2 - 1] if len(row) > 4 else 0
        least = max(_LEAST_GUTTER * em, 1.2 * space if space < 2 * em else 0)
        for last, run in pairwise(row):
            gap = run.left - right
            is_wide = gap >= least and (gap >= _LEAST_GUTTER * last.size or gap >= _LEAST_GUTTER * run.size)
            if is_wide or (gap > 0 and are_two_cells(last, run)):
                gaps.append((right, run.left))
            if run.right > right:
                right = run.right
        del gaps[_MOST_OPEN_GUTTERS:]
    gaps.append((right, math.inf))
    return gaps


def _is_space(middle: float, rows: Rows) -> bool:
    """Whether a strip only passes between the words of a few justified lines."""
    pairs = [*islice(((a, b) for row in rows for a, b in pairwise(row) if a.left < middle <= b.left), 4)]
    return 0 < len(pairs) < 4 and all(
        a.size == b.size and b.left - a.right < 2 * a.size and _are_drawn_in_turn(a, b) for a, b in pairs
    )


def _are_drawn_in_turn(a: Run, b: Run) -> bool:
    """Right-to-left text, and that of some turned pages, comes from its end."""
    return 0 < b.order - a.order <= len(a.text) + 2 or 0 < a.order - b.order <= len(a.text) + 2


def _parts_columns(gutter: _Gutter, left: Rows, right: Rows, em: float) -> bool:
    """False for the gap after the labels of a list, and for spaces that meet by chance in justified text."""
    if not (_has_words(left) and _has_words(right)):
        is_far = gutter.right - gutter.left >= 5 * em and are_cells(left, right)
        return _has_words(right) and (is_far or are_numbers_of_rows(left, right))
    if gutter.right - gutter.left < _LEAST_GUTTER * em:
        return are_cells(left, right)
    edge, fewest = min([row[0].left for row in right]), min(len(left), len(right))
    if fewest >= 2 and sum([row[0].left - edge < 0.05 * em for row in right]) >= 4:
        return True
    smaller, larger = sorted(usual_size(chain.from_iterable(side)) for side in (left, right))
    if smaller < 0.92 * larger:
        return True
    is_drawn_apart = _are_drawn_apart(left, right)
    is_wide = gutter.right - gutter.left >= 3 * em or are_cells(left, right)
    return (fewest >= 2 and (is_wide or is_drawn_apart)) or (is_drawn_apart and gutter.end - gutter.start >= 4)


def _are_drawn_apart(left: Rows, right: Rows) -> bool:
    return left[-1][-1].order < right[0][0].order or right[-1][-1].order < left[0][0].order


def _is_table(left: Rows, right: Rows) -> bool:
    """Whether the two sides are drawn by turns, a cell at a time, and are both too wide for margin notes."""
    lines = sorted([(row[0].order, is_left) for is_left, side in enumerate((right, left)) for row in side])
    if sum([one[1] != other[1] for one, other in pairwise(lines)]) < 5:
        return False
    widths = sorted(max([row[-1].right - row[0].left for row in side]) for side in (left, right))
    is_alike = usual_size(chain.from_iterable(left)) == usual_size(chain.from_iterable(right))
    return is_alike and widths[0] > 0.3 * widths[1] and are_cells(left, right)


def _has_words(rows: Rows) -> bool:
    return 3 * sum([bool(_FIVE_LETTERS.match("".join([run.text for run in row]))) for row in rows]) > len(rows)


def _side_by_side(first: list[Column], second: list[Column], em: float) -> list[Column]:
    """A side that is much the narrower is a margin note, and comes last."""
    for notes, text in (first, second), (second, first):
        note_width, text_width = (max((column.width for column in side), default=0) for side in (notes, text))
        if note_width < min(_WIDEST_MARGIN_NOTE * text_width, 14 * em):
            return [*text, *(replace(column, is_aside=True) for column in notes)]
    return [*first, *second]
