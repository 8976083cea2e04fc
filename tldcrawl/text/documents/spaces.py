"""How wide a gap between two characters must be to count as a space, which depends on their scripts."""

from __future__ import annotations

import numpy as np

from tldcrawl.text.documents.characters import Characters
from tldcrawl.text.documents.textpages import Codes, Mask, Numbers, TextPages

WORD_GAP = 0.12  # ems. Kerning stays under it, and the tightest space over it
RUN_GAP = 0.65  # ems. A wider one may be a gutter

_INDIC_GAP = 0.3  # ems. pdfium can only guess the widths of the letters in a syllable of India or South-East Asia
_FEWEST_GAPS = 7  # between a line's Korean letters. Fewer may all be between words, as in a list of weekdays


def word_gaps(found: Characters, pages: TextPages) -> Numbers | float:
    """In ems, after each character but the last."""
    codes = found.codes
    if not ((codes >= 0x900) & ((codes < 0x1800) | (codes >= 0x2E80))).any():
        return WORD_GAP
    is_indic = (codes >= 0x900) & (codes < 0x1800) & ~found.has_guessed_space
    gaps = np.where(is_indic[:-1], _INDIC_GAP, WORD_GAP + _korean_letter_spacing(found))
    return np.where(_is_asian_room(found, pages), RUN_GAP, gaps)


def _is_korean(codes: Codes) -> Mask:
    return (codes >= 0xAC00) & (codes < 0xD7A4)


def _korean_letter_spacing(found: Characters) -> Numbers | float:
    """In ems. Korean may be justified between its letters too, by as much as its line's narrowest gap."""
    if not (is_korean := _is_korean(found.codes)).any():
        return 0.0
    gaps, is_level = (found.left[1:] - found.right[:-1]) / found.size[:-1], np.diff(found.baseline) == 0
    is_inner, lines = is_korean[:-1] & is_korean[1:] & is_level, (~is_level).cumsum()
    narrowest = np.full(len(is_korean), np.inf)
    np.minimum.at(narrowest, lines[is_inner], gaps[is_inner])
    is_telling = is_inner & (np.bincount(lines, is_inner)[lines] >= _FEWEST_GAPS)
    return np.where(is_telling, narrowest[lines].clip(0, RUN_GAP), 0)


def _is_asian_room(found: Characters, pages: TextPages) -> Mask:
    """Where a gap is only room. Chinese and Japanese are justified between their letters, and a word processor leaves
    room between them, or Korean, and any Western character."""
    codes, index, numbers = found.codes, found.index[:-1], pages.page_numbers[found.index[:-1]]
    is_unspaced = ((codes >= 0x2E80) & (codes < 0xA000)) | ((codes >= 0xFF00) & (codes < 0xFF66))
    is_korean = _is_korean(codes)
    is_western = ~(is_unspaced | is_korean)
    is_spaced, is_drawn = is_western[:-1] & (pages.codes[index + 1] == ord(" ")), np.zeros(len(index), bool)
    is_drawn[is_spaced] = ~pages.are_guessed(index[is_spaced] + 1)

    def are_mostly_drawn(kind: Mask) -> Mask:
        """Of the spaces of that kind, on each character's page."""
        drawn, every = (np.bincount(numbers, kind & spaces) for spaces in (is_drawn, is_spaced))
        return np.asarray(2 * drawn >= every)[numbers]

    # After Western text a space would have been drawn, unless the page draws none, as those of TeX do not.
    is_after = is_western[:-1] & ~is_western[1:] & ~is_drawn
    # Before it pdfium often loses one that is drawn, but an author who puts none after it puts none before it.
    is_before = is_unspaced[:-1] & is_western[1:] & ~are_mostly_drawn(~is_western[1:])
    is_stop = is_korean[:-1] & np.isin(codes[1:], [*b".,?!)"])
    return (is_unspaced[:-1] & is_unspaced[1:]) | is_stop | ((is_after | is_before) & are_mostly_drawn(is_western[1:]))
