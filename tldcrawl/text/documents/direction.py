"""Whether text is read from the right."""

from __future__ import annotations

import re

RIGHT_TO_LEFT_BLOCKS = ((0x0590, 0x08FF), (0xFB1D, 0xFDFF), (0xFE70, 0xFEFC))
RIGHT_TO_LEFT_RANGES = "".join(f"{chr(first)}-{chr(last)}" for first, last in RIGHT_TO_LEFT_BLOCKS)

_IN_BLOCKS = re.compile(f"[{RIGHT_TO_LEFT_RANGES}]")


def right_to_left_letters(text: str) -> int:
    return 0 if text.isascii() else sum(map(str.isalpha, _IN_BLOCKS.findall(text)))


def is_right_to_left(text: str) -> bool:
    """Whether most of its letters are."""
    letters = right_to_left_letters(text)
    return bool(letters) and 2 * letters > sum(map(str.isalpha, text))
