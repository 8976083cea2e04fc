"""Adds to the scorer's choice the parts of a text that it tends to drop: the headline, boxes in the text, and holes.

The scorer's gold often leaves out the first two, and a hole spoils a document more than a stray line does.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from tldcrawl.text.html.blocktree import BLOCK_TAGS, H1, PRE, BlockTree
from tldcrawl.text.html.hints import BITS, CONCEALED, COOKIE_NOTICE, HIDDEN, INLINE, OFFSCREEN, words_of_names

PROSE_LENGTH = 80  # characters outside links
_UNSEEN = HIDDEN | CONCEALED | OFFSCREEN | COOKIE_NOTICE | BITS["noscript"]
_FURNITURE = "comment navigation footer related sharing advert consent form byline caption review unseen"
_NOT_TEXT = _UNSEEN | sum(BITS[name] for name in _FURNITURE.split())
_BOX_WORDS = frozenset({"admonition", "note", "tip", "warning", "caution", "callout", "factbox", "faktaboks"})
_SITE_WORDS = frozenset({"logo", "brand", "branding", "site", "sitename"})
_BODY, _ITEM = BLOCK_TAGS.index("body"), BLOCK_TAGS.index("li")
_REACH = 40  # blocks before the chosen ones, and after them
_MAX_DEPTH = 8  # from a block up to the box that holds the running text
_MOST_LINKED = 0.3


def headline(tree: BlockTree, chosen: Sequence[int]) -> list[int]:
    """The nearest heading above the prose that is an `<h1>` or much of the title, and is not the site's name."""
    title = " ".join(tree.title[:300].split())
    opening = next((number for number in chosen if is_prose(tree, number)), 0)
    for number in range(opening - 1, max(opening - _REACH, -1), -1):
        text, box = tree.texts[number], tree.owners[number]
        if tree.tags[box] == H1 or (tree.tags[box] > H1 and text in title and 3 * len(text) > len(title)):
            if number in chosen:
                break
            boxes = (box, tree.parents[box], tree.parents[tree.parents[box]])
            if not any(tree.hints[each] & _UNSEEN for each in boxes) and not _is_site_name(tree, number, title):
                return [number]
    return []


def insets(tree: BlockTree, chosen: Sequence[int]) -> Iterator[int]:
    """The blocks of the elements that stand among the paragraphs of the running text, and are text themselves."""
    holders = {tree.parents[_element(tree, number)] for number in chosen if is_prose(tree, number)}
    if not holders:
        return
    taken, last = set(chosen), chosen[-1]
    span = range(chosen[0], min(last + _REACH, len(tree.texts)))
    for inset, group in groupby(span, lambda number: 0 if number in taken else _inset(tree, number, holders)):
        if not inset:
            continue
        blocks = list(group)
        is_box = bool(tree.hints[inset] & BITS["aside"]) or _is_named(tree, inset, _BOX_WORDS)
        if is_box and (below := blocks[-1] + 1) in taken and inset <= tree.owners[below] < tree.ends[inset]:
            blocks.append(below)  # a box's title is text if what stands under it is
        if blocks[0] < last or (is_box and tree.tags[tree.parents[inset]] != _BODY):
            yield from blocks if _is_text(tree, blocks, is_box) else ()


def without_site_name(tree: BlockTree, chosen: list[int]) -> list[int]:
    """On a page with no headline, the scorer may take the `<h1>` of the masthead for one."""
    box = tree.owners[chosen[0]] if chosen else 0
    is_masthead = tree.tags[box] == H1 and _is_named(tree, box, _SITE_WORDS)
    return chosen[1:] if is_masthead and tree.texts[chosen[0]] != tree.title.strip() else chosen


def is_prose(tree: BlockTree, number: int) -> bool:
    return len(tree.texts[number]) - tree.linked[number] >= PROSE_LENGTH


def _is_site_name(tree: BlockTree, number: int, title: str) -> bool:
    text, box = tree.texts[number], tree.owners[number]
    return (
        _is_named(tree, box, _SITE_WORDS)
        or _is_named(tree, tree.parents[box], _SITE_WORDS)
        or (text != title and title.endswith(text) and 2 * len(text) < len(title))
        or (tree.linked[number] > 0 and not (text in title and text.count(" ") > 2))
        or any(meta.get("property") == "og:site_name" and meta.get("content") == text for meta in tree.metas)
    )


def _is_named(tree: BlockTree, box: int, words: frozenset[str]) -> bool:
    return not words.isdisjoint(words_of_names([tree.names[box]]))


def _element(tree: BlockTree, number: int) -> int:
    """A block's own element, which is not inline."""
    box = tree.owners[number]
    while tree.hints[box] & INLINE:
        box = tree.parents[box]
    return box


def _inset(tree: BlockTree, number: int, holders: Collection[int]) -> int:
    """The box round a block that is a sibling of the text's paragraphs; 0 if there is none, or it is furniture."""
    box = tree.owners[number]
    for _ in range(_MAX_DEPTH):
        if not box or tree.hints[box] & _NOT_TEXT:
            return 0
        if tree.parents[box] in holders:
            return box
        box = tree.parents[box]
    return 0


def _is_text(tree: BlockTree, blocks: Sequence[int], is_box: bool) -> bool:
    """Whether these have few links, and are prose, a box's sentences, code or a list's items. A bare URL is text."""
    worded = [number for number in blocks if "://" not in tree.texts[number][:12] or " " in tree.texts[number][3:]]
    if sum(tree.linked[n] for n in worded) > _MOST_LINKED * sum(len(tree.texts[n]) for n in worded):
        return False
    if any(is_prose(tree, number) or (is_box and tree.texts[number].endswith(".")) for number in worded):
        return True
    elements = [_element(tree, number) for number in worded]
    return all(tree.tags[box] in (PRE, _ITEM) or tree.tags[tree.parents[box]] == _ITEM for box in elements)
