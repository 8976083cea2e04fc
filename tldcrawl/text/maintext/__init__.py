"""Which blocks of a page are its main text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tldcrawl.text.blocks import BLOCK_TAGS, H1, Layout
from tldcrawl.text.hints import BITS
from tldcrawl.text.maintext.features import block_features
from tldcrawl.text.maintext.forest import Forest, bundled_forest
from tldcrawl.text.maintext.trafilatura import blocks_in, is_within_reach, trafilatura_text

_THRESHOLD = 0.55
_MAX_DOUBT = 0.6  # the characters that the scorer expects to get wrong, for each that it expects to be main text
_SHORT_TEXT = 600
_SENTENCE_LENGTH = 30
_PROSE_LENGTH = 80
_CELL_LENGTH = 50
_FURNITURE = BITS["navigation"] | BITS["footer"] | BITS["consent"]
_CELLS = (BLOCK_TAGS.index("td"), BLOCK_TAGS.index("th"))


def by_scorer(layout: Layout) -> list[int]:
    """trafilatura takes the pages that the scorer is unsure of."""
    chosen, is_sure = scored(layout, bundled_forest())
    return chosen if is_sure else _asking_trafilatura(layout) or chosen


def by_trafilatura(layout: Layout) -> list[int]:
    """The scorer takes the pages that trafilatura would be slow on, or finds nothing in."""
    return _asking_trafilatura(layout) or scored(layout, bundled_forest())[0]


EXTRACTORS: dict[str, Callable[[Layout], list[int]]] = {"scorer": by_scorer, "trafilatura": by_trafilatura}


def scored(layout: Layout, forest: Forest) -> tuple[list[int], bool]:
    """The scorer's own choice, and whether it is sure of it."""
    if not layout.texts:
        return [], True
    features = block_features(layout)
    probabilities = forest.probabilities(features)
    chosen = np.flatnonzero(probabilities > _THRESHOLD).tolist()
    return _unless_bare(layout, chosen), _doubt(probabilities, features[0]) <= _MAX_DOUBT


def _doubt(probabilities: NDArray[np.float32], sizes: NDArray[np.float32]) -> float:
    """Of prose only: trafilatura knows no better whether a label or a price belongs to the text."""
    prose = sizes * (sizes >= _SENTENCE_LENGTH)
    return float(np.minimum(probabilities, 1 - probabilities) @ prose / (probabilities @ prose + 100))


def _asking_trafilatura(layout: Layout) -> list[int]:
    return matching(layout, trafilatura_text(layout.markup)) if layout.texts and is_within_reach(layout) else []


def matching(layout: Layout, text: str) -> list[int]:
    """The blocks of trafilatura's text, less the menus and notices that it gives when it finds little else."""
    chosen = [number for number, found in enumerate(blocks_in(layout, text)) if found]
    unlinked = [number for number in chosen if layout.linked[number] < 0.8 * len(layout.texts[number])]
    lengths = [len(layout.texts[number]) for number in unlinked]
    if sum(length for length in lengths if length >= _SENTENCE_LENGTH) < _SHORT_TEXT:
        furniture = layout.nearest(_FURNITURE)
        # A box that holds most of the page is a wrapper, whatever it is called.
        is_part = [2 * (layout.ends[box] - box) < len(layout.ends) for box in furniture]
        chosen = [number for number in unlinked if not is_part[layout.owners[number]]]
    return _unless_bare(layout, chosen)


def _unless_bare(layout: Layout, chosen: list[int]) -> list[int]:
    """A short heading with nothing under it is no text."""
    is_bare = len(chosen) == 1 and layout.tags[layout.owners[chosen[0]]] >= H1
    return [] if is_bare and len(layout.texts[chosen[0]]) < _PROSE_LENGTH else chosen


def lines_of(layout: Layout, chosen: Sequence[int]) -> list[str]:
    """A line for each paragraph, and for each row of a table of short cells."""
    parts = [layout.texts[number] for number in chosen[:1]]
    for previous, number in pairwise(chosen):
        parts += (_joint(layout, number) if number == previous + 1 else "\n", layout.texts[number])
    return "".join(parts).split("\n")


def _joint(layout: Layout, number: int) -> str:
    """What stands between a block and the one before. One `<br>` inside a sentence ends only a line on the screen."""
    before, text = layout.texts[number - 1 : number + 1]
    if layout.after_break[number] == 1:
        is_open = len(before) > 30 and (before[-1].isalpha() or before[-1] == ",")
        return " " if is_open and text[0].islower() else "\n"
    left, right = layout.owners[number - 1 : number + 1]
    is_row = layout.tags[right] in _CELLS and left != right and layout.parents[left] == layout.parents[right]
    is_short = (
        all(len(cell) < _CELL_LENGTH and not cell.endswith((".", "!", "?")) for cell in (before, text))
        if is_row
        else False
    )
    return " | " if is_short else "\n"
