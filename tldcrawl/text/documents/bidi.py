"""Right-to-left text. A PDF draws it from the left, so a line is read as it is seen and then put in logical order."""

from __future__ import annotations

import regex

from tldcrawl.text.documents.direction import RIGHT_TO_LEFT_RANGES as _BLOCKS

_R, _L = rf"[\p{{L}}&&[{_BLOCKS}]]", rf"[\p{{L}}--[{_BLOCKS}]]"
_WITH_MARKS = regex.compile(r"(?s).[\p{M}\u200c]*")
_LEFT_TO_RIGHT_SPAN = regex.compile(
    rf"((?:(?<![\d.])\d[\d.]*+)?{_L}(?:[^{_BLOCKS}]*[\d{_L}])?\p{{M}}*|\d+(?:[-.,:/٫٬]\d+)*%?)", regex.V1
)
_RIGHT_TO_LEFT_SPAN = regex.compile(rf"{_R}(?:[^{_L}]*{_R})?\p{{M}}*", regex.V1)
_OPENING = regex.compile(r"(?<![^\s\"])[)\]»](?=[\w\"])|(?<=^و|\sو)[)\]»](?=\w)")
_CLOSING = regex.compile(r"(?<=[^\s(\[«])[(\[«](?![^\s.,:;!?،؛؟۔\"()])")
_MIRRORED = dict(zip("()[]«»", ")(][»«", strict=True))


def reordered(line: str, from_right: bool) -> str:
    """A line in visual order put in logical order, or the reverse. Numbers and Latin words keep their direction.

    Programs differ in whether they name a mirrored bracket by its shape or its meaning, so its place decides.
    """
    if not from_right:
        return str(_RIGHT_TO_LEFT_SPAN.sub(lambda span: reordered(span[0], True), line))
    parts = _LEFT_TO_RIGHT_SPAN.split(line)
    parts[::2] = ["".join(_WITH_MARKS.findall(part)[::-1]) for part in parts[::2]]
    line = "".join(parts[::-1])
    for misplaced in (_OPENING, _CLOSING):
        line = misplaced.sub(lambda bracket: _MIRRORED[bracket[0]], line)
    return line
