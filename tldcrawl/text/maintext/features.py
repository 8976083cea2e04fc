"""The main-text scorer's features for each block. None depends on the page's language or script."""

from __future__ import annotations

import struct
import unicodedata
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tldcrawl.text.blocks import BLOCK_TAGS, H1, BlockTree
from tldcrawl.text.hints import BITS, COOKIE_NOTICE, NAMES, OFFSCREEN

Numbers = NDArray[Any]

_SENTENCE_ENDS = ".!?。！？؟۔।॥።։။។"
_PAUSES = ",;，、；،؛፣၊"
_SYMBOLS = "|©®@»›→·•/=_<>{}[]#"
_CURRENCIES = "$€£¥₹₦₱₩฿"
_ENDINGS = (_SENTENCE_ENDS, "\"'”“»«’)」』", ":：", "…]")
_PROSE_SIZE = 60  # a block with less unlinked text than this counts as prose only in part
_ANCESTORS = 3
_FAR = 50
SIZE_ROW, TAG_ROW, BARRED_ROW = 0, 3, 4
_LANDMARKS = BITS["main_tag"] | BITS["article_tag"]
_BODY, _FOOTER, _BUTTON = map(BLOCK_TAGS.index, ("body", "footer", "button"))
_ASIDES = ("comment", "footer", "aside", "consent", "dialog", "related", "caption", "hidden", "noscript", "navigation")
_NOTICES = BITS["footer"] | BITS["consent"]
_ASIDE_ROWS = [NAMES.index(name) for name in _ASIDES]


def _array(numbers: list[int]) -> Numbers:
    return np.frombuffer(struct.pack(f"{len(numbers)}n", *numbers), np.intp)  # faster than np.array and np.fromiter


class _Boxes:
    """A tree's boxes as arrays."""

    def __init__(self, tree: BlockTree) -> None:
        self.parents, self.ends, self.tags = map(_array, (tree.parents, tree.ends, tree.tags))
        self.hints = np.fromiter(tree.hints, np.uint64, len(tree.hints))
        self.owners = _array(tree.owners)
        self.counts = self.totals(np.ones(len(self.owners)))
        # The nearest boxes round each block. A box that only wraps another is none.
        wraps = self.counts[self.parents] == self.counts
        self.holders = self.parents[_roots(np.where(wraps, self.parents, np.arange(len(wraps))))]
        self.ancestors = [np.where(self.counts[self.owners] > 1, self.owners, self.holders[self.owners])]
        for _ in range(_ANCESTORS - 1):
            self.ancestors.append(self.holders[self.ancestors[-1]])
        self.paths = _paths(self)

    def totals(self, values: Numbers | None, boxes: Numbers | None = None) -> Numbers:
        """For each box, the sum of the values inside it. They belong to the blocks, unless their boxes are given."""
        running = np.bincount((self.owners if boxes is None else boxes) + 1, values, len(self.ends) + 1).cumsum()
        totals: Numbers = running[self.ends] - running[:-1]
        return totals

    def within(self, is_chosen: Numbers) -> Numbers:
        """For each box, whether it is one of the chosen boxes, or inside one."""
        inside: Numbers = (is_chosen - np.bincount(self.ends, is_chosen, len(self.ends) + 1)[:-1]).cumsum() > 0
        return inside

    def barred(self) -> Numbers:
        """Whether each block is in a cookie notice, a dialog, a tooltip or the page's footer, and so never main text.

        A box that holds the headline, an article or most of the page is a wrapper, whatever its name.
        """
        is_landmark = self.hints & _LANDMARKS > 0
        is_beside = (self.hints & BITS["consent"] > 0) & (self.totals(self.tags[self.owners] == _BUTTON) > 0)
        is_beside |= self.tags == _FOOTER
        if np.count_nonzero(self.hints & BITS["main_tag"]):
            is_beside |= self.hints & (BITS["consent"] | BITS["dialog"]) > 0
        is_barred = (is_beside & ~self.within(is_landmark)) | (self.hints & (COOKIE_NOTICE | OFFSCREEN) > 0)
        is_barred &= (self.counts <= max(0.8 * self.counts[0], 15)) & (self.tags != _BODY)
        is_barred &= self.totals(None, (is_landmark | (self.tags == H1)).nonzero()[0]) == 0
        barred: Numbers = self.within(is_barred)[self.owners]
        return barred

    def common_boxes(self, block: int) -> Numbers:
        """For each block, the innermost box that holds both it and this one."""
        owner = self.owners[block]
        chain = (self.ends[: owner + 1] > owner).nonzero()[0]
        opened = chain.searchsorted(self.owners, "right")
        still_open = (-self.ends[chain]).searchsorted(-self.owners)
        boxes: Numbers = chain[np.minimum(opened, still_open) - 1]
        return boxes


def block_features(tree: BlockTree) -> NDArray[np.float32]:
    """A row for each feature, and a column for each block. The page must have a block."""
    arrays = _Boxes(tree)
    tags, barred = arrays.tags[arrays.owners], arrays.barred()
    size, link_share, wording = _wording(tree)
    plain = size * (1 - link_share)
    occurrences = Counter(tree.texts)
    copies = _array([occurrences[text] for text in tree.texts])
    prose = plain * np.minimum(plain / _PROSE_SIZE, 1) ** 2 / copies * ~barred + 0.01
    hinted = _hinted_shares(arrays, prose / prose.sum())
    counts = arrays.counts
    # A small box is what it says, even on a page that has no other prose.
    is_notice = (arrays.hints & _NOTICES > 0) & (counts <= 3)
    is_aside = (
        (hinted[_ASIDE_ROWS].min(axis=0) < 97) | is_notice[arrays.owners] | is_notice[arrays.parents[arrays.owners]]
    )
    prose[is_aside] /= 5
    share = prose / prose.sum()
    before = share.cumsum() - share

    shares = arrays.totals(share)
    headline, headline_kind = _headline(tree, tags)
    opening = _opening(prose, headline)
    sizes = arrays.totals(size)
    rows = [
        *(size, link_share, plain, tags, barred, _array(tree.after_break), copies, is_aside),
        *(share, before, before + share, prose.sum(), headline_kind),
        *wording,
        *_neighbours(np.array([plain, link_share, tags, wording[0]]), arrays.parents[arrays.owners], share),
        *_bearings(arrays, headline, counts, shares, before),
        *_bearings(arrays, opening, counts, shares, before),
        *_ancestors(arrays, np.array([counts, shares, sizes, arrays.totals(plain)]), share),
        *_surroundings(tree, arrays, size, sizes, wording),
        *_sections(tags, size, link_share),
        *_peers(arrays, (share, size, plain), before, opening),
    ]
    table = np.empty((len(rows) + len(hinted), len(size)), np.float32)
    for number, row in enumerate(rows):
        table[number] = row
    table[len(rows) :] = hinted
    return table


@cache
def _character_table() -> NDArray[np.uint8]:
    """For each character of the basic plane: its class, and the kind of ending it is.

    Classes 1 to 4 and 7 are signs and digits. A character of class 5 counts as two Latin letters, and of 6 as three.
    """
    table = np.zeros((2, 1 << 16), dtype=np.uint8)
    for first, last in ((0x1200, 0x139F), (0x3040, 0x30FF), (0xAC00, 0xD7A3)):  # syllables
        table[0, first : last + 1] = 5
    table[0, 0x3400:0xA000] = 6  # ideographs
    digits = "".join(chr(code) for code in range(0x1100) if unicodedata.category(chr(code)) == "Nd")
    for number, characters in enumerate((_SENTENCE_ENDS, _PAUSES, _SYMBOLS, digits), 1):
        table[0, [*map(ord, characters)]] = number
    table[0, [*map(ord, _CURRENCIES)]] = 7
    for number, characters in enumerate(_ENDINGS):
        table[1, [*map(ord, characters)]] = len(_ENDINGS) - number
    return table


def _wording(tree: BlockTree) -> tuple[Numbers, Numbers, list[Numbers]]:
    """Each block's size in Latin letters, the share of it in links, and its punctuation."""
    lengths = _array([*map(len, tree.texts)])
    stops = lengths.cumsum()
    codes = np.frombuffer("".join(tree.texts).encode("utf-32-le", "replace"), dtype="<u4")
    classes, endings = _character_table()
    kinds = classes.take(codes, mode="clip")
    places = (kinds > 0).nonzero()[0]
    cells = (stops.searchsorted(places, "right") * 8) + kinds[places]
    counts = np.bincount(cells, minlength=8 * len(lengths)).reshape(-1, 8).T
    _, sentences, pauses, symbols, digits, syllables, ideographs, currencies = counts
    size = (lengths + syllables + 2 * ideographs).astype(np.float32)

    last, last_but_one = codes[stops - 1], codes[stops - np.minimum(lengths, 2)]
    ending = endings.take(last, mode="clip")
    ending[(last == ord(".")) & (last_but_one == ord("."))] = 1  # dots, like `…`
    notices = np.array(["©" in text or "ookie" in text or "avaScript" in text for text in tree.texts])
    rows = [ending, sentences, (sentences + pauses) / size, symbols / size, digits / size, currencies, notices]
    return size, np.minimum(_array(tree.linked) / lengths, 1), rows


def _hinted_shares(arrays: _Boxes, share: Numbers) -> Numbers:
    """For each hint and block, the percentage of the page's prose in the nearest box round it that has the hint.

    This tells a sidebar from a wrapper called `sidebar-tree`, which holds nearly everything.
    """
    has = np.unpackbits(arrays.hints.view(np.uint8).reshape(-1, 8), axis=1, count=len(NAMES), bitorder="little")
    percentages = (arrays.totals(share) * 100 + 0.5).astype(np.uint8)
    nearest: Numbers = percentages[:, None] | (has - np.uint8(1))  # 255 where the hint is absent
    up = arrays.parents
    while np.count_nonzero(up):
        nearest = np.minimum(nearest, nearest.take(up, axis=0))
        up = up[up]
    return nearest.take(arrays.owners, axis=0).T


def _neighbours(values: Numbers, containers: Numbers, share: Numbers) -> list[Numbers]:
    count = len(share)
    padded = np.full((len(values) + 1, count + 4), -1.0)
    padded[:-1, 2:-2], padded[-1, 2:-2] = values, containers
    rows = [row for shift in (1, 3) for row in padded[:-1, shift : shift + count]]
    rows += [padded[0, shift : shift + count] for shift in (0, 4)]
    rows += [padded[-1, shift : shift + count] == containers for shift in (1, 3)]
    running = np.concatenate([np.zeros(6), share, np.zeros(5)]).cumsum()
    return [*rows, running[5 : count + 5] - running[:count], running[11:] - running[6 : count + 6]]


def _headline(tree: BlockTree, tags: Numbers) -> tuple[int, int]:
    """The heading that best echoes the title (kind 2), or else the highest heading (kind 1)."""
    title = " ".join(tree.title[:300].split())
    headings = (tags >= H1).nonzero()[0][:200].tolist()
    if echoes := [number for number in headings if tree.texts[number] in title]:
        return max(echoes, key=lambda number: (len(tree.texts[number]), number)), 2
    return (min(headings, key=tags.__getitem__), 1) if headings else (0, 0)


def _opening(prose: Numbers, headline: int) -> int:
    """The first substantial block after the headline: where an article, a thread or a listing most likely starts."""
    following = prose[headline:]
    return headline + int((following >= min(following.max(), 150)).argmax())


def _bearings(arrays: _Boxes, landmark: int, counts: Numbers, shares: Numbers, before: Numbers) -> list[Numbers]:
    """How far each block is from a landmark, along the text and in the tree."""
    common = arrays.common_boxes(landmark)
    return [
        _steps(np.arange(len(before)) - landmark),
        before - before[landmark],
        shares[common],
        counts[common] / counts[0],
    ]


def _steps(distances: Numbers) -> Numbers:
    """Few pages have blocks further apart than this, so the trees would learn those pages by heart."""
    steps: Numbers = np.minimum(np.maximum(distances, -_FAR), _FAR)
    return steps


def _ancestors(arrays: _Boxes, totals: Numbers, share: Numbers) -> list[Numbers]:
    """The blocks, prose and links in the nearest boxes round each block."""
    counts, shares, sizes, plains = totals
    box, holder = arrays.ancestors[0], arrays.holders
    own_share = np.bincount(box, share, len(holder))
    near_share = own_share + np.bincount(holder, own_share, len(holder)) / 2
    near_share /= near_share.max()
    rows = [own_share[box], own_share[box] / own_share.max(), near_share[box], near_share[holder[box]]]
    summary = np.array([counts, shares, plains / (sizes + 1), plains / (counts + 0.01)])
    return [*rows, *(row for box in arrays.ancestors for row in summary.take(box, axis=1))]


def _surroundings(tree: BlockTree, arrays: _Boxes, size: Numbers, sizes: Numbers, wording: list[Numbers]) -> list[Any]:
    """The pictures, links, headings, prices and notices near each block, which tell a card from a menu's entry."""
    pictures = arrays.totals(None, _array(tree.pictures))
    links = arrays.totals(None, _array([anchor.box for anchor in tree.anchors]))
    headings = arrays.totals(arrays.tags[arrays.owners] >= H1)
    prices, notices = arrays.totals(wording[-2] > 0), arrays.totals(wording[-1])
    summary = np.array([pictures, links, headings, prices, notices]) / (arrays.counts + 0.01)
    near, _, far = arrays.ancestors
    before = size.cumsum() - size
    return [
        *summary.take(near, axis=1),
        *summary.take(far, axis=1),
        *summary[:4, 0],
        *(sizes[near] / sizes[0], sizes[far] / sizes[0], before / sizes[0], sizes[0], links[arrays.owners]),
        sizes[arrays.hints & BITS["main_tag"] > 0].max(initial=0) / sizes[0],
    ]


def _sections(tags: Numbers, size: Numbers, link_share: Numbers) -> list[Numbers]:
    """The heading that each block stands under, and the text between it and the next."""
    place, is_heading = np.arange(len(tags)), tags >= H1
    heading, section = np.maximum.accumulate(place * is_heading), is_heading.cumsum()
    sizes = np.bincount(section, size) + 1
    linked = np.bincount(section, size * link_share) / sizes
    return [
        tags[heading],
        _steps(place - heading),
        size[heading],
        link_share[heading],
        sizes[section],
        linked[section],
        (tags == H1).cumsum(),
    ]


def _roots(up: Numbers) -> Numbers:
    """Where following `up` ends for each box."""
    while np.count_nonzero((higher := up[up]) != up):
        up = higher
    return up


def _peers(arrays: _Boxes, values: tuple[Numbers, ...], before: Numbers, opening: int) -> list[Numbers]:
    """The blocks that are reached through the same tags and hints: an article's paragraphs, or a thread's posts."""
    path = arrays.paths
    count = np.bincount(path)
    share, size, plain = (np.bincount(path, row) for row in values)
    containers = set((path * len(arrays.parents) + arrays.parents[arrays.owners]).tolist())
    spread = np.bincount(np.fromiter(containers, np.intp) // len(arrays.parents))
    leader = share.argmax()
    first, last = (path == leader).nonzero()[0][[0, -1]]
    place = np.arange(len(path))
    nearest = np.minimum(np.maximum(place, first), last)
    summary = np.array([count, spread, share, share / share[leader], plain / (size + 1), plain / count])
    of_page = (spread[leader], spread[path[opening]], share[path[opening]])
    return [
        *summary.take(path, axis=1),
        *of_page,
        path == path[opening],
        _steps(place - nearest),
        before - before[nearest],
    ]


def _paths(arrays: _Boxes) -> Numbers:
    """A number for each block that stands for the tags and hints of all the boxes round it."""
    hashes = (arrays.hints * np.uint64(64) + arrays.tags.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    hashes ^= hashes >> np.uint64(29)
    changes = hashes.copy()  # a box's hash counts from where it opens to where it ends
    inside = arrays.ends < len(hashes)
    np.subtract.at(changes, arrays.ends[inside], hashes[inside])
    numbers: dict[int, int] = {}  # several times as fast as np.unique, on so few
    return _array([numbers.setdefault(path, len(numbers)) for path in changes.cumsum()[arrays.owners].tolist()])
