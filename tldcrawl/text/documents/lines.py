"""Lines of text from runs of characters: with spaces and drop caps, without note marks and overprinted copies."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from tldcrawl.text.documents.direction import is_right_to_left, right_to_left_letters
from tldcrawl.text.documents.glyphs import Run, usual_size
from tldcrawl.text.documents.spaces import WORD_GAP

_LEFT = attrgetter("left")
_MARK = re.compile(r"[\d*†‡,()\[\] ]+")
_TYPED_MARK = re.compile(r"(?:^|(?<=[^\W\d]{4})|(?<=[.,:;!?”»]))[⁰¹²³⁴-⁹]+(?![^\W\d])|^[⁰¹²³⁴-⁹]+")
_SYMBOL_BULLET = re.compile("^[\uf000-\uf0ff] ")  # Symbol and Wingdings have private codes
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdef\ufe70-\ufefc\u2f00-\u2fd5]+")  # ligatures, Arabic shapes, Han radicals
_TAKES_POWER = re.compile(r"(?:\b\d{1,2}|(?<![^\W\d])[kcdm]?m)$")
_POWERS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_UNTIDY = re.compile("[¹²³⁰⁴-⁹\u2f00-\u2fd5\ud800-\ufefc]")  # only such text needs the patterns above


@dataclass(slots=True)
class Line:
    """One line of one column. A line that is read from the right is mirrored, so that it starts at `left`."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    starts_note: bool  # whether a note mark came before the text


def rows_of(runs: Iterable[Run]) -> list[list[Run]]:
    """The runs that share a baseline, with their superscripts and subscripts, from the top and from the left."""
    rows: list[list[Run]] = []
    largest = None
    for run in sorted(runs, key=attrgetter("baseline")):
        step = run.baseline - largest.baseline if largest else math.inf
        if largest is None or step > 0.9 * run.size or (step and step > _reach(run.size, largest.size)):
            rows.append([run])
            largest = run
        else:
            rows[-1].append(run)
            largest = run if run.size > largest.size else largest
    return [sorted(row, key=_LEFT) if len(row) > 1 else row for row in rows]


def _reach(size: float, other: float) -> float:
    return min(0.55 * max(size, other), 0.9 * min(size, other))


def lines_of(rows: Sequence[Sequence[Run]]) -> list[Line]:
    """The lines of one column. Where most of it is read from the right, so is each line that has some such text."""
    lines = [*map(_line_of, rows)]
    if right_to_left_letters(whole := "".join([line.text for line in lines])):
        axis = min(line.left for line in lines) + max(line.right for line in lines)
        leans_right = is_right_to_left(whole)
        lines = [_in_logical_order(line, axis, leans_right) for line in lines]
    if not whole.isascii() and _UNTIDY.search(whole):
        lines = [_tidied(line) if _UNTIDY.search(line.text) else line for line in lines]
    return [line for line in lines if line.text]


def _line_of(row: Sequence[Run]) -> Line:
    if len(row) == 1:
        run = row[0]
        return Line(_single_spaced(run.text), run.left, run.right, run.baseline, run.size, False)
    main = row[0]
    if len({run.size for run in row}) > 1:
        size = usual_size(row)
        main = next(run for run in row if run.size == size)
    size, baseline = main.size, main.baseline
    text, right, marked = "", row[0].left, []
    for run in (row := _without_overprints(row)):
        if run.left - right >= WORD_GAP * size and not text.endswith(" "):
            text += " "
        if run.right > right:
            right = run.right
        if not (run.size < 0.9 * size and baseline - run.baseline > 0.15 * size and _MARK.fullmatch(run.text)):
            text += run.text
        elif _TAKES_POWER.search(text[-4:]):
            text += run.text.translate(_POWERS)
        else:
            marked.append(run)
            text += " " * run.text.endswith(" ")
    starts_note = bool(marked) and (marked[-1] is row[-1] if is_right_to_left(text) else marked[0] is row[0])
    return Line(_single_spaced(text), row[0].left, right, baseline, size, starts_note)


def _single_spaced(text: str) -> str:
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def _in_logical_order(line: Line, axis: float, leans_right: bool) -> Line:
    from tldcrawl.text.documents.bidi import reordered  # its patterns are slow to load

    is_mirrored = leans_right or is_right_to_left(line.text)
    text = reordered(line.text, is_mirrored) if right_to_left_letters(line.text) else line.text
    return (
        replace(line, text=text, left=axis - line.right, right=axis - line.left)
        if is_mirrored
        else replace(line, text=text)
    )


def _tidied(line: Line) -> Line:
    text = _PRESENTATION_FORMS.sub(_plain_letters, _SYMBOL_BULLET.sub("• ", line.text))
    starts_note = line.starts_note or bool(_TYPED_MARK.match(text))
    # pdfium may give a character beyond U+FFFF as two surrogates.
    text = _TYPED_MARK.sub("", text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return replace(line, text=_single_spaced(text), starts_note=starts_note)


def _plain_letters(forms: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", forms[0]).replace(" ", "")


def _without_overprints(row: Sequence[Run]) -> list[Run]:
    """Text is made to look bold by drawing it again, a little apart."""
    kept = [row[0]]
    for run in row[1:]:
        last = kept[-1]
        if run.left - last.left > 0.1 * run.size or run.text.rstrip() != last.text.rstrip():
            kept.append(run)
    return kept


def shrink_drop_caps(runs: Sequence[Run]) -> None:
    """Moves each initial that is several lines tall into the first of those lines."""
    initials = [run for run in runs if len(run.text) <= 2 and run.text.isupper()]
    least = 1.8 * usual_size(runs) if initials else 0
    for cap in [run for run in initials if run.size > least][:20]:
        beside = [
            run
            for run in runs
            if run.size < cap.size / 1.8
            and -0.5 * run.size < run.left - cap.right < 1.5 * run.size
            and -0.5 * run.size < cap.baseline - run.baseline < 0.8 * cap.size
        ]
        if beside:
            first = min(beside, key=attrgetter("baseline"))
            cap.baseline, cap.size, cap.right = first.baseline, first.size, first.left
