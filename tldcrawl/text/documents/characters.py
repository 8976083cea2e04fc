"""The places and sizes of a PDF's characters. Each question to pdfium is costly, so what can be inferred is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tldcrawl.text.documents.textpages import Codes, Indexes, Mask, Numbers, TextPages

_IS_SPACE = np.isin(np.arange(0x3002), [0x09, 0x0A, 0x0D, 0x20, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000])
# Latin, Greek, Cyrillic and Armenian letters, without the modifier letters, some of which are accents.
_IS_SIMPLE_LETTER = np.array([chr(code).isalpha() and not 0x2B0 <= code < 0x370 for code in range(0x591)])
# Marks, and the scripts in which one glyph often stands for several characters, whose boxes pdfium makes up.
_IS_COMPLEX = np.isin(np.arange(0x1D01), [*range(0x300, 0x370), *range(0x590, 0x1D00)])
_SAME_HEIGHT = 0.04  # of a character's box, which grows a little round an accent or a tail
_NARROWEST, _WIDEST = 0.15, 0.9  # the mean advance of a word's letters, in heights of their boxes


@dataclass
class Characters:
    """Characters but for spaces, at first in pdfium's order. Places are in points, as seen with the text upright.

    A word that runs straight has only its first and last letters here, and the first reaches up to the last.
    """

    codes: Codes
    index: Indexes  # in the `TextPages`
    length: Indexes  # 1, and the inner letters that it stands for
    order: Indexes  # rises by about `length` from each to the next that is drawn
    left: Numbers
    right: Numbers
    baseline: Numbers  # grows down the page
    size: Numbers
    turns: Indexes  # quarter turns anticlockwise from the page's own direction
    has_space: Mask  # whether one is drawn after it
    has_guessed_space: Mask  # whether pdfium has put one after it, drawn or not

    def taken(self, places: Indexes | slice) -> Characters:
        return Characters(*[column[places] for column in vars(self).values()])

    @staticmethod
    def joined(parts: Sequence[Characters]) -> Characters:
        return Characters(*map(np.concatenate, zip(*[vars(part).values() for part in parts], strict=True)))


def read_characters(pages: TextPages) -> Characters | None:
    """None if they are all spaces."""
    if (is_space := _IS_SPACE.take(pages.codes, mode="clip")).all():
        return None
    index, length, (left, top, right, bottom) = _boxes_of_word_ends(pages, is_space)
    codes, is_first = pages.codes[index], np.diff(pages.page_numbers[index], prepend=-1) > 0
    is_spaced, is_complex = is_space[index + 1] & ~np.roll(is_first, -1), _IS_COMPLEX.take(codes, mode="clip")
    # A character whose box is level with the last one's, and near it, has that one's size and direction.
    height, gap, is_new = top - bottom, left[1:] - right[:-1], is_first | is_complex
    is_new[1:] |= np.maximum(abs(np.diff(top)), abs(np.diff(bottom))) > _SAME_HEIGHT * height[1:]
    is_new[1:] |= abs(gap) > height[1:]
    source = is_new.cumsum() - 1
    size, turns = (column[source] for column in pages.sizes_and_turns(index[is_new]))
    # If it is just after it, it also has that one's baseline, and starts where its own box does.
    is_asked, x = is_new | (turns != 0), left.copy()
    is_asked[1:] |= (left[1:] <= left[:-1]) | (is_spaced[:-1] & (gap < 0.15 * height[1:]))
    x[is_asked], y = pages.origins(index[is_asked])
    y = y[is_asked.cumsum() - 1]
    if turns.any():
        left, right, baseline = (
            np.choose(turns, sides) for sides in ((x, y, -x, -y), (right, top, -left, -bottom), (-y, x, y, -x))
        )
    else:
        left, baseline = x, -y
    right[:-1] = np.where(length[:-1] > 1, left[1:], right[:-1])  # a word's last letter may have moved to its origin
    # A space that is drawn counts even where it leaves no gap, if it is in its place. Those of pdfium have no width.
    is_tight = (left[1:] - right[:-1] < 0.15 * size[1:]) | is_complex[:-1]
    tight = np.flatnonzero(is_spaced[:-1] & is_tight & (turns[1:] == 0))
    start, _, end, _ = pages.boxes(index[tight] + 1)
    has_space = np.zeros(len(index), bool)
    has_space[tight] = (end > start) & (left[tight] < start) & (start <= left[tight + 1])
    return Characters(codes, index, length, index, left, right, baseline, size, turns, has_space, is_spaced)


def _boxes_of_word_ends(pages: TextPages, is_space: Mask) -> tuple[Indexes, Indexes, Numbers]:
    """The index, length and box of each character, but for the inner letters of words that run straight.

    Those are over half of most texts, and pdfium puts a space at all but the tightest gaps among them.
    """
    is_letter, is_inner = _IS_SIMPLE_LETTER.take(pages.codes, mode="clip"), np.zeros_like(is_space)
    is_inner[1:-1] = is_letter[:-2] & is_letter[1:-1] & is_letter[2:]
    is_inner[2:] &= (is_letter | is_space)[:-2]  # the letter after an accent needs its own box
    index = np.flatnonzero(~is_space & ~is_inner)
    left, top, right, bottom = boxes = pages.boxes(index)
    firsts = np.flatnonzero(is_inner[index + 1])
    lasts, steps = firsts + 1, index[firsts + 1] - index[firsts]
    height, above, below = (top - bottom)[lasts], abs(top[lasts] - top[firsts]), abs(bottom[lasts] - bottom[firsts])
    advance = (left[lasts] - left[firsts]) / steps / height
    is_straight = (advance > _NARROWEST) & (advance < _WIDEST) & (np.minimum(above, below) <= _SAME_HEIGHT * height)
    # Boxes of two heights may be those of a tall letter, or of two fonts, between which pdfium misses a tight space.
    uneven = is_straight & (above + below > 0)
    is_straight[uneven] = pages.text_objects(index[firsts[uneven]]) == pages.text_objects(index[lasts[uneven]])
    length, straight = np.ones_like(index), firsts[is_straight]
    length[straight], right[straight] = steps[is_straight], left[straight + 1]
    inner = spans(index[firsts[~is_straight]] + 1, steps[~is_straight] - 1)
    at = index.searchsorted(inner)
    return np.insert(index, at, inner), np.insert(length, at, 1), np.insert(boxes, at, pages.boxes(inner), axis=1)


def spans(starts: Indexes, lengths: Indexes) -> Indexes:
    """The ranges of those starts and lengths, one after another."""
    return np.asarray((starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum()))


def drawn_spaces(pages: TextPages, last: int) -> tuple[Numbers, Numbers]:
    """The left and the baseline of each space that is drawn before a character, on its page."""
    first = pages.starts[pages.page_numbers[last]]
    spaces = first + np.flatnonzero(_IS_SPACE.take(pages.codes[first:last], mode="clip"))
    left, _, right, _ = pages.boxes(spaces)
    return left[right > left], -pages.origins(spaces[right > left])[1]
