"""Boilerplate removal: chooses the blocks of a page that are its main text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tldcrawl.text.blocks import BLOCK_TAGS, H1, BlockTree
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


def by_scorer(tree: BlockTree) -> list[int]:
    """The blocks that the scorer chooses, or those of trafilatura where the scorer is unsure."""
    chosen, is_sure = scored(tree, bundled_forest())
    return chosen if is_sure else _asking_trafilatura(tree) or chosen


def by_trafilatura(tree: BlockTree) -> list[int]:
    """The blocks that trafilatura chooses, or the scorer's where it would be slow or finds nothing."""
    return _asking_trafilatura(tree) or scored(tree, bundled_forest())[0]


EXTRACTORS: dict[str, Callable[[BlockTree], list[int]]] = {"scorer": by_scorer, "trafilatura": by_trafilatura}


def scored(tree: BlockTree, forest: Forest) -> tuple[list[int], bool]:
    """The scorer's own choice, and whether it is sure of it."""
    if not tree.texts:
        return [], True
    features = block_features(tree)
    probabilities = forest.probabilities(features)
    chosen = np.flatnonzero(probabilities > _THRESHOLD).tolist()
    return _unless_bare(tree, chosen), _doubt(probabilities, features[0]) <= _MAX_DOUBT


def _doubt(probabilities: NDArray[np.float32], sizes: NDArray[np.float32]) -> float:
    """The scorer's expected error, counting only prose: trafilatura knows no better about labels and prices."""
    prose = sizes * (sizes >= _SENTENCE_LENGTH)
    return float(np.minimum(probabilities, 1 - probabilities) @ prose / (probabilities @ prose + 100))


def _asking_trafilatura(tree: BlockTree) -> list[int]:
    return matching(tree, trafilatura_text(tree.markup)) if tree.texts and is_within_reach(tree) else []


def matching(tree: BlockTree, text: str) -> list[int]:
    """The blocks of trafilatura's text, less the menus and notices that it gives when it finds little else."""
    chosen = [number for number, found in enumerate(blocks_in(tree, text)) if found]
    unlinked = [number for number in chosen if tree.linked[number] < 0.8 * len(tree.texts[number])]
    lengths = [len(tree.texts[number]) for number in unlinked]
    if sum(length for length in lengths if length >= _SENTENCE_LENGTH) < _SHORT_TEXT:
        furniture = tree.nearest(_FURNITURE)
        # A box that holds most of the page is a wrapper, whatever it is called.
        is_part = [2 * (tree.ends[box] - box) < len(tree.ends) for box in furniture]
        chosen = [number for number in unlinked if not is_part[tree.owners[number]]]
    return _unless_bare(tree, chosen)


def _unless_bare(tree: BlockTree, chosen: list[int]) -> list[int]:
    """A short heading with nothing under it is no text."""
    is_bare = len(chosen) == 1 and tree.tags[tree.owners[chosen[0]]] >= H1
    return [] if is_bare and len(tree.texts[chosen[0]]) < _PROSE_LENGTH else chosen


def lines_of(tree: BlockTree, chosen: Sequence[int]) -> list[str]:
    """A line for each paragraph, and for each row of a table of short cells."""
    parts = [tree.texts[number] for number in chosen[:1]]
    for previous, number in pairwise(chosen):
        parts += (_joint(tree, number) if number == previous + 1 else "\n", tree.texts[number])
    return "".join(parts).split("\n")


def _joint(tree: BlockTree, number: int) -> str:
    """What stands between a block and the one before. One `<br>` inside a sentence ends only a line on the screen."""
    before, text = tree.texts[number - 1 : number + 1]
    if tree.after_break[number] == 1:
        is_open = len(before) > 30 and (before[-1].isalpha() or before[-1] == ",")
        return " " if is_open and text[0].islower() else "\n"
    left, right = tree.owners[number - 1 : number + 1]
    is_row = tree.tags[right] in _CELLS and left != right and tree.parents[left] == tree.parents[right]
    if is_row and all(len(cell) < _CELL_LENGTH and not cell.endswith((".", "!", "?")) for cell in (before, text)):
        return " | "
    return "\n"
