"""Runs of text from a page's characters: with their spaces, accents and marks, and in the order that they are seen."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tldcrawl.text.documents.characters import Characters, drawn_spaces, read_characters, spans
from tldcrawl.text.documents.direction import RIGHT_TO_LEFT_BLOCKS
from tldcrawl.text.documents.spaces import RUN_GAP, word_gaps
from tldcrawl.text.documents.textpages import Indexes, Mask, TextPages

_MOST_COMPARED = 600  # runs of a page
_NEAR = 250  # characters before and after a mark, among which its letter is sought
_COMBINING = dict(
    zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)
_SPACING = {mark: accent for accent, mark in _COMBINING.items()}
_LINE_END_HYPHENS = (0x02, 0xFFFE, 0xAD)  # pdfium writes the first two for a hyphen that ends a line
_NON_JOINER, _LAM, _ALEFS = 0x200C, 0x644, (0x622, 0x623, 0x625, 0x627)

_PLAIN, _MARK, _ACCENT, _RIGHT_TO_LEFT, _HYPHEN, _UNMAPPED = range(6)


def _kinds() -> NDArray[np.uint8]:
    """For each code up to U+FFFF, which stands for those beyond."""
    kinds = np.zeros(0x10000, np.uint8)
    for first, last in RIGHT_TO_LEFT_BLOCKS:
        kinds[[code for code in range(first, last + 1) if chr(code).isalpha()]] = _RIGHT_TO_LEFT
    scripts = (*range(0x300, 0x3100), *range(0xA66F, 0xABEE), *range(0xFE00, 0xFE30))
    kinds[[code for code in scripts if unicodedata.category(chr(code))[0] == "M"] + [_NON_JOINER]] = _MARK
    kinds[[*map(ord, _COMBINING)]], kinds[[*_LINE_END_HYPHENS]], kinds[0] = _ACCENT, _HYPHEN, _UNMAPPED
    return kinds


_KINDS = _kinds()


@dataclass(slots=True)
class Run:
    """Characters that stand side by side in one size, at most a line. Places are in points, with the text upright."""

    text: str  # from the left, whatever its script. Ends with a space if one was drawn
    left: float
    right: float
    baseline: float  # grows down the page
    size: float
    turns: int  # quarter turns anticlockwise from the page's own direction
    order: int  # rises in the order of drawing


class Sized(Protocol):
    """Text in one font size: a run or a line."""

    text: str
    size: float


def usual_size(runs: Iterable[Sized]) -> float:
    """The font size of most of the characters."""
    sizes: dict[float, int] = {}
    for run in runs:
        sizes[run.size] = sizes.get(run.size, 0) + len(run.text)
    return max(sizes, key=sizes.__getitem__) if sizes else 1.0


def read_runs(pages: TextPages) -> list[list[Run]]:
    """Each page's. Spaces are told from the gaps."""
    with np.errstate(all="ignore"):  # a damaged file has places that are no numbers
        if (found := read_characters(pages)) is None:
            return [[] for _ in pages.starts[1:]]
        kinds = _kinds_of(found)
        found.codes[kinds == _HYPHEN], found.codes[kinds == _UNMAPPED] = ord("-"), 0xFFFD
        bounds = pairwise(found.index.searchsorted(pages.starts).tolist())
        arranged = [_arranged(found.taken(slice(start, end)), pages) for start, end in bounds if start < end]
        return _runs(Characters.joined(arranged), pages)


def _arranged(page: Characters, pages: TextPages) -> Characters:
    """One page's characters in the order that they are seen, each with its marks after it."""
    present = np.bincount(_kinds_of(page), minlength=_UNMAPPED)
    if present[_MARK]:
        _free_lone_accents(page, pages)
    if present[_ACCENT]:
        page = _with_accents_joined(page)
    if is_resorted := present[_RIGHT_TO_LEFT] or _is_unsorted(page):
        page = _in_visual_order(page, pages, not present[_RIGHT_TO_LEFT])
    if present[_MARK] and not page.turns.any():
        page = _with_marks_placed(page, pages)
    if present[_MARK] or present[_ACCENT]:
        _attach_marks(page)
    if is_resorted:  # pdfium has counted a space of its own at many a backward step
        drawn = page.index.argsort()
        page.order = page.length[drawn].cumsum()[drawn.argsort()] - page.length
    return page


def _kinds_of(page: Characters) -> NDArray[np.uint8]:
    return _KINDS.take(page.codes, mode="clip")


def _free_lone_accents(page: Characters, pages: TextPages) -> None:
    """An accent on a space stands for itself. It has no width, and is drawn to the left of its place."""
    for at in np.flatnonzero(np.isin(page.codes, [*map(ord, _SPACING)]) & np.roll(page.has_guessed_space, 1)).tolist():
        is_apart = not -page.size[at] < page.left[at] - page.right[at - 1] < 0.2 * page.size[at]
        if is_apart or not pages.are_guessed(page.index[[at]] - 1)[0]:
            page.codes[at], page.right[at] = ord(_SPACING[chr(page.codes[at])]), page.left[at]
            page.left[at] -= 0.35 * page.size[at]


def _with_accents_joined(page: Characters) -> Characters:
    """TeX draws an accent, and then the letter under it. The accent becomes a mark after that letter."""
    order = np.arange(len(page.codes))
    for at in np.flatnonzero(_kinds_of(page)[:-1] == _ACCENT).tolist():
        letter, middle = chr(page.codes[at + 1]), (page.left[at] + page.right[at]) / 2
        is_over = page.left[at + 1] < middle < page.right[at + 1]
        is_near = abs(page.baseline[at + 1] - page.baseline[at]) < page.size[at]
        if is_over and is_near and letter.isalpha() and letter not in _COMBINING:
            page.codes[at : at + 2] = ord(_COMBINING[chr(page.codes[at])]), ord(letter.replace("ı", "i"))
            order[at : at + 2] = at + 1, at
    return page.taken(order)


def _is_unsorted(page: Characters) -> bool:
    """Whether pdfium gives many characters backwards, as it may on a page that is turned."""
    is_backward = (page.left[1:] < page.left[:-1]) & (page.baseline[1:] == page.baseline[:-1])
    return bool(10 * np.count_nonzero(is_backward) >= page.length.sum() > 21)


def _in_visual_order(page: Characters, pages: TextPages, is_unsorted: bool) -> Characters:
    """Sorts from the left all lines, or those that have right-to-left letters, of which pdfium turns only parts round.

    The letters of a ligature share a place, and are in visual order already.
    """
    for at in np.flatnonzero((page.codes[:-1] == _LAM) & (page.left[:-1] == page.left[1:])).tolist():
        if page.codes[at + 1] in _ALEFS:  # but pdfium has taken this one apart itself, in logical order
            page.codes[[at, at + 1]] = page.codes[[at + 1, at]]
    kinds, lines = _kinds_of(page), np.round(page.baseline * 2) + page.turns / 4
    is_sorted = (is_unsorted or np.isin(lines, lines[kinds == _RIGHT_TO_LEFT])) & (kinds != _MARK)
    _, firsts, line_numbers = np.unique(lines, return_index=True, return_inverse=True)
    order = np.lexsort((page.left * is_sorted, np.where(is_sorted, firsts[line_numbers], np.arange(len(lines)))))
    step, codes = abs(np.diff(page.left[order])), page.codes[order]
    is_overprint = (codes[1:] == codes[:-1]) & (step < 0.1 * page.size[order[1:]]) & (np.diff(lines[order]) == 0)
    is_overprint &= is_sorted[order[1:]] & ((step > 0) | (np.diff(order) > 1))
    order = order[np.append(True, ~is_overprint)]
    page, lines, is_sorted = page.taken(order), lines[order], is_sorted[order]
    page.has_space[is_sorted] = page.has_guessed_space[is_sorted] = False
    if len(letters := np.flatnonzero(is_sorted)):
        letters = letters[np.argsort(lines[letters], kind="stable")]
        x, baselines = drawn_spaces(pages, int(page.index.max()))
        own_lines = np.round(baselines * 2)
        before = letters[np.searchsorted(lines[letters] + 1j * page.left[letters], own_lines + 1j * x) - 1]
        page.has_space[before[(lines[before] == own_lines) & (page.left[before] + page.right[before] < 2 * x)]] = True
    return page


def _with_marks_placed(page: Characters, pages: TextPages) -> Characters:
    """A mark that pdfium has apart from the letter under it, as in any right-to-left line, is moved after that."""
    kinds, bases = _kinds_of(page), np.arange(len(page.codes))
    is_mark, marks = kinds == _MARK, np.flatnonzero(kinds == _MARK)
    before, em = np.maximum.accumulate(np.where(is_mark, 0, bases))[marks], page.size[marks]
    middles = pages.ink_middles(page.index[marks]) + 0.05 * em * (page.codes[marks] == _NON_JOINER)
    is_stray = (middles < page.left[before] - em) | (middles > page.right[before] + 2 * em)
    is_stray |= (abs(page.baseline[marks] - page.baseline[before]) > 0.7 * em) | (kinds == _RIGHT_TO_LEFT).any()
    is_stray &= page.codes[marks] >= RIGHT_TO_LEFT_BLOCKS[0][0]  # a Latin accent may stand for itself
    bases[marks] = before
    for at, middle in zip(marks[is_stray].tolist(), middles[is_stray].tolist(), strict=True):
        near = slice(max(at - _NEAR, 0), at + _NEAR)
        across = np.maximum(np.maximum(page.left[near] - middle, middle - page.right[near]), 0)
        is_under = ~is_mark[near] & (abs(page.baseline[near] - page.baseline[at]) < 0.7 * page.size[at])
        if (is_under := is_under & (across < page.size[at])).any():
            bases[at] = near.start + np.where(is_under, across, np.inf).argmin()
            page.has_space[at] = page.has_guessed_space[at] = False
    return page.taken(np.lexsort((is_mark, bases)))


def _attach_marks(page: Characters) -> None:
    """A mark is set over, under or before its letter, so it takes that letter's place."""
    is_mark, places = _kinds_of(page) == _MARK, np.arange(len(page.codes))
    bases = np.maximum.accumulate(np.where(is_mark, 0, places))
    rights = np.minimum(page.right, page.right[bases] + page.size[bases] * (places - bases))
    np.maximum.at(page.right, bases, rights)
    np.logical_or.at(page.has_space, bases, page.has_space.copy())
    is_last = ~np.append(is_mark[1:], False)
    page.left, page.right, page.baseline = page.left[bases], page.right[bases], page.baseline[bases]
    page.size, page.turns, page.has_space = page.size[bases], page.turns[bases], page.has_space[bases] & is_last


def _runs(found: Characters, pages: TextPages) -> list[list[Run]]:
    em, gap, numbers = found.size[:-1], found.left[1:] - found.right[:-1], pages.page_numbers[found.index]
    # The ink of an f reaches far into the space after it.
    is_overhung = (found.codes[:-1] == ord("f")) & found.has_guessed_space[:-1] & (gap > -0.1 * em)
    is_spaced = np.append((gap >= word_gaps(found, pages) * em) | is_overhung, False) | found.has_space
    is_level = (abs(np.diff(found.baseline)) < 0.1 * em) & (np.diff(found.turns) == 0) & (np.diff(numbers) == 0)
    is_alike = found.size[1:] == em
    if not is_alike.all():  # a word has the size of its first letter, as in small capitals
        starts = np.maximum.accumulate(np.arange(len(em)) * np.append(True, is_spaced[:-2] | ~is_level[:-1]))
        is_alike = np.where(is_spaced[:-1], found.size[1:] == em[starts], em < 1.7 * found.size[1:])
    is_onward = np.diff(found.left) > -0.01 * em  # the letters of a ligature share a place, but for rounding
    is_last = np.append(~(is_level & is_alike & is_onward & (gap < RUN_GAP * em)), True)
    is_last |= is_spaced & _are_entangled(found, is_last, numbers)
    text, bounds = _spelt(found, pages, is_spaced & (~is_last | found.has_space))
    firsts, lasts = _firsts(is_last), np.flatnonzero(is_last)
    rights = np.maximum.reduceat(found.right, firsts)
    is_sound = np.isfinite(rights + (found.left + found.baseline + found.size)[firsts]) & (found.size[firsts] > 0)
    firsts, lasts, rights = firsts[is_sound], lasts[is_sound], rights[is_sound]
    texts = [text[start:end] for start, end in zip(bounds[firsts].tolist(), bounds[lasts + 1].tolist(), strict=True)]
    own = found.taken(firsts)
    columns = (own.left, rights, own.baseline, own.size, own.turns, own.order)
    runs = [*map(Run, texts, *(column.tolist() for column in columns))]
    return [runs[start:end] for start, end in pairwise(numbers[firsts].searchsorted(np.arange(len(pages.starts))))]


def _spelt(found: Characters, pages: TextPages, is_spaced: Mask) -> tuple[str, Indexes]:
    """The text with its inner letters and spaces, and where in it each character starts, with the end of the last."""
    lengths = found.length + is_spaced
    codes, bounds = pages.codes[spans(found.index, lengths)], np.append(0, lengths.cumsum())
    codes[bounds[:-1]], codes[bounds[1:][is_spaced] - 1] = found.codes, ord(" ")
    return codes.tobytes().decode("utf-32-le", "surrogatepass"), bounds


def _firsts(is_last: Mask) -> Indexes:
    return np.concatenate(([0], np.flatnonzero(is_last[:-1]) + 1))


def _are_entangled(found: Characters, is_last: Mask, page_numbers: Indexes) -> Mask:
    """For each character, whether its run and another overlap, as when a word is overprinted or a letter is drawn
    after the rest of its line. Such runs must be cut into words, to be sorted."""
    firsts, lasts = _firsts(is_last), np.flatnonzero(is_last)
    left, size, numbers = found.left[firsts], found.size[firsts], page_numbers[firsts]
    is_entangled = np.bincount(numbers)[numbers] > _MOST_COMPARED
    heights = numbers + 1j * found.baseline[firsts]  # complex numbers sort as pairs
    order = heights.argsort()
    starts, ends = (heights[order].searchsorted(heights + reach * size) for reach in (-0.55j, 0.55j))
    counts = np.where(is_entangled | ~np.isfinite(heights + size), 0, ends - starts)
    one, other = np.arange(len(firsts)).repeat(counts), order[spans(starts, counts)]
    holds = (one != other) & (left[one] <= left[other]) & (left[other] < (found.right[lasts] - 0.3 * size)[one])
    is_entangled[one[holds]] = is_entangled[other[holds]] = True
    return np.repeat(is_entangled, lasts - firsts + 1)
