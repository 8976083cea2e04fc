"""Several pages' block trees as one set of arrays.

A page has about a hundred blocks, and on so few NumPy spends its time on the calls and not on the numbers. So the
scorer's features are computed for many pages at once. No page's numbers may depend on which others are with it.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tldcrawl.text.html.blocktree import BlockTree

Numbers = NDArray[Any]

MAX_JOINED_SIZE = 16_000  # blocks and boxes of the pages that are joined; a larger page is taken alone
_ANCESTORS = 3


def size_of(tree: BlockTree) -> int:
    return len(tree.texts) + len(tree.ends)


def joined(lists: Iterable[list[int]], code: str = "q") -> Numbers:
    """One array of 64-bit integers. Packing them is faster than np.array and np.fromiter."""
    return np.frombuffer(b"".join([struct.pack(f"{len(numbers)}{code}", *numbers) for numbers in lists]), code)


def summable(values: Numbers, bits: int) -> Numbers:
    """The values rounded to so many binary places, which makes their running sum exact whatever came before."""
    rounded: Numbers = np.rint(values * 2.0**bits) / 2.0**bits
    return rounded


class JoinedTrees:
    """Blocks and boxes are numbered on from page to page. Each page has a block, and its root is its own parent."""

    def __init__(self, trees: Sequence[BlockTree]) -> None:
        self.trees = trees
        blocks, boxes = np.array([(len(tree.texts), len(tree.ends)) for tree in trees]).T
        self.stops = blocks.cumsum()
        self.starts, self.roots = self.stops - blocks, boxes.cumsum() - boxes  # of each page
        self.pages, self.box_pages = (np.arange(len(trees)).repeat(counts) for counts in (blocks, boxes))
        self.places = np.arange(len(self.pages))

        self.parents = self.boxes([tree.parents for tree in trees])
        self.ends = self.boxes([tree.ends for tree in trees])
        self.owners = self.boxes([tree.owners for tree in trees])
        self.tags, self.hints = joined(tree.tags for tree in trees), joined((tree.hints for tree in trees), "Q")
        self.counts = self.totals(np.ones(len(self.owners)))
        # The nearest boxes round each block. A box that only wraps another is none.
        wraps = self.counts[self.parents] == self.counts
        self.holders = self.parents[_last_reached(np.where(wraps, self.parents, np.arange(len(wraps))))]
        self.ancestors = [np.where(self.counts[self.owners] > 1, self.owners, self.holders[self.owners])]
        for _ in range(_ANCESTORS - 1):
            self.ancestors.append(self.holders[self.ancestors[-1]])

    def boxes(self, of_pages: Sequence[list[int]]) -> Numbers:
        """From each page's own numbers for some of its boxes."""
        numbers: Numbers = joined(of_pages) + self.roots.repeat([*map(len, of_pages)])
        return numbers

    def totals(self, values: Numbers | None, boxes: Numbers | None = None) -> Numbers:
        """For each box, the sum of the values inside it. They belong to the blocks, unless their boxes are given.

        The values must be whole or `summable`.
        """
        running = np.bincount((self.owners if boxes is None else boxes) + 1, values, len(self.ends) + 1).cumsum()
        totals: Numbers = running[self.ends] - running[:-1]
        return totals

    def before(self, values: Numbers) -> Numbers:
        """For each block, the sum of these whole or `summable` values over the earlier blocks of its page."""
        running = values.cumsum() - values
        sums: Numbers = running - running[self.starts][self.pages]
        return sums

    def within(self, is_chosen: Numbers) -> Numbers:
        """For each box, whether it is one of the chosen boxes, or inside one."""
        inside: Numbers = (is_chosen - np.bincount(self.ends, is_chosen, len(self.ends) + 1)[:-1]).cumsum() > 0
        return inside

    def first_blocks(self, is_chosen: Numbers) -> Numbers:
        """For each block, the first chosen block of its page. Each page must have one."""
        first: Numbers = np.minimum.reduceat(np.where(is_chosen, self.places, len(self.places)), self.starts)
        return first[self.pages]

    def highest_of_blocks(self, values: Numbers) -> Numbers:
        """For each block, the highest of these values among the blocks of its page."""
        return np.maximum.reduceat(values, self.starts)[self.pages]

    def highest_of_boxes(self, values: Numbers) -> Numbers:
        """For each block, the highest of these values among the boxes of its page."""
        return np.maximum.reduceat(values, self.roots)[self.pages]

    def common_boxes(self, landmarks: Numbers) -> Numbers:
        """For each block, the innermost box that holds both it and its landmark, which is one block for each page."""
        owners = self.owners[landmarks[self.starts]][self.box_pages]
        chain = ((np.arange(len(owners)) <= owners) & (self.ends > owners)).nonzero()[0]
        opened = chain.searchsorted(self.owners, "right")
        mirror = self.roots + self.ends[self.roots]  # turns a page's boxes round, so that the chain's ends ascend
        still_open = (mirror[self.box_pages[chain]] - self.ends[chain]).searchsorted(mirror[self.pages] - self.owners)
        boxes: Numbers = chain[np.minimum(opened, still_open) - 1]
        return boxes

    def paths(self) -> Numbers:
        """For each block, the first block of its page that has the same tags and hints in all the boxes round it."""
        hashes = (self.hints * np.uint64(64) + self.tags.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
        changes = np.append(hashes, np.uint64(0))  # a box's hash counts from where it opens to where it ends
        np.subtract.at(changes, self.ends, hashes)
        keys = changes.cumsum()[self.owners] + self.pages.astype(np.uint64)
        _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
        return first[numbers]


def _last_reached(up: Numbers) -> Numbers:
    """Where following `up` ends for each box."""
    while np.count_nonzero((higher := up[up]) != up):
        up = higher
    return up
