"""What pdfium knows of the characters on several pages, as arrays.

pdfium answers for one character at a time, and in a Python loop that costs several times as much as parsing the page.
So it is called from `map`, without ctypes' checks of the arguments, and writes straight into arrays.
"""

from __future__ import annotations

import ctypes
from collections import deque
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]

_AT_ONCE = 1024
_LINE_FEED = np.array([0x0A], np.uint32)


def _unchecked(function: Any, result: Any = None) -> Any:
    return ctypes.PYFUNCTYPE(result)(ctypes.cast(function, ctypes.c_void_p).value or 0)


class _Query:
    """One of pdfium's functions `f(page, index, *pointers)`, for many characters at once."""

    def __init__(self, function: Any, kind: type[np.floating[Any]], numbers: int, pointers: int = 1) -> None:
        self._function = _unchecked(function)
        self._answers = np.zeros((_AT_ONCE, numbers), kind)
        memory, step = ctypes.c_char.from_buffer(self._answers.data), self._answers.strides[0]
        starts = range(0, step, step // pointers)
        self._pointers = [[ctypes.byref(memory, at) for at in range(first, _AT_ONCE * step, step)] for first in starts]

    def __call__(self, pages: NDArray[np.object_], indexes: Indexes) -> Numbers:
        """A row for each of the function's numbers, and a column for each character."""
        found = np.empty((self._answers.shape[1], len(indexes)))
        for start in range(0, len(indexes), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            deque(map(self._function, pages[some].tolist(), indexes[some].tolist(), *self._pointers), maxlen=0)
            found[:, some] = self._answers[: len(indexes) - start].T
        return found


_boxes = _Query(pdfium.FPDFText_GetLooseCharBox, np.float32, 4)
_origins = _Query(pdfium.FPDFText_GetCharOrigin, np.float64, 2, pointers=2)
_inks = _Query(pdfium.FPDFText_GetCharBox, np.float64, 4, pointers=4)
_matrices = _Query(pdfium.FPDFText_GetMatrix, np.float32, 6)
_font_size = _unchecked(pdfium.FPDFText_GetFontSize, ctypes.c_double)
_is_generated = _unchecked(pdfium.FPDFText_IsGenerated, ctypes.c_int)
_text_object = _unchecked(pdfium.FPDFText_GetTextObject, ctypes.c_size_t)


class TextPages:
    """Open text pages of pdfium, each with the count of its characters to read.

    The characters are indexed straight through the pages, and a line feed that pdfium does not know ends each page.
    """

    def __init__(self, pages: Sequence[tuple[Any, int]]) -> None:
        lengths = [count + 1 for _, count in pages]
        self.codes: Codes = np.concatenate([part for page in pages for part in (_codes(*page), _LINE_FEED)])
        self.starts: Indexes = np.cumsum([0, *lengths])  # of each page, and the end of the last
        self.page_numbers: Indexes = np.arange(len(pages)).repeat(lengths)  # of each character
        self._handles = np.array([ctypes.byref(page.contents) for page, _ in pages], object)

    def boxes(self, indexes: Indexes) -> Numbers:
        """Left, top, right and bottom. A box is as wide as its character's advance and as tall as its font."""
        return _boxes(*self._located(indexes))

    def origins(self, indexes: Indexes) -> Numbers:
        return _origins(*self._located(indexes))

    def ink_middles(self, indexes: Indexes) -> Numbers:
        """How far from the page's left edge the middle of each character is seen."""
        left, right, _, _ = _inks(*self._located(indexes))
        return np.asarray((left + right) / 2)

    def sizes_and_turns(self, indexes: Indexes) -> tuple[Numbers, Indexes]:
        (a, b, c, d, _, _), size = _matrices(*self._located(indexes)), self._each(_font_size, indexes, float)
        height = abs(a * d - b * c) / np.maximum(np.hypot(a, b), 1e-30)
        turns = np.where(abs(a) >= abs(b), 2 * (a * size < 0), 3 - 2 * (b * size > 0))
        return np.round(abs(size) * height, 1), turns

    def text_objects(self, indexes: Indexes) -> NDArray[np.uintp]:
        """A number that is the same for the characters that one operator draws, in one font."""
        return self._each(_text_object, indexes, np.uintp)

    def are_guessed(self, indexes: Indexes) -> Mask:
        """Whether each is a space or a line break of pdfium's own, and so is not drawn."""
        return self._each(_is_generated, indexes, bool)

    def _each(self, function: Any, indexes: Indexes, kind: type) -> NDArray[Any]:
        pages, own = self._located(indexes)
        return np.fromiter(map(function, pages.tolist(), own.tolist()), kind, len(own))

    def _located(self, indexes: Indexes) -> tuple[NDArray[np.object_], Indexes]:
        """The page of each character, and its index there."""
        numbers = self.page_numbers[indexes]
        return self._handles[numbers], indexes - self.starts[numbers]


def _codes(text_page: Any, count: int) -> Codes:
    units = (ctypes.c_ushort * (2 * count + 2))()
    written = pdfium.FPDFText_GetText(text_page, 0, count, units)
    codes = np.frombuffer(memoryview(units), np.uint16, count).astype(np.uint32)
    if written == count + 1 and not (codes >> 11 == 0x1B).any():
        return codes
    # That text leaves out control codes, and takes two places for a character beyond U+FFFF.
    codes = np.fromiter(map(pdfium.FPDFText_GetUnicode, repeat(text_page), range(count)), np.uint32, count)
    return np.where(codes < 0x110000, codes, 0).astype(np.uint32)
