"""Block segmentation: one parse and one walk of an HTML page, from which its text, links and flags are made."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from tldcrawl.text.hints import (
    CONCEALED,
    HIDDEN,
    INLINE,
    MAX_NAME_LENGTH,
    OF_TAG,
    OTHER_ATTRIBUTES,
    of_names,
    of_other_attributes,
)
from tldcrawl.text.parser_limits import MAX_DEPTH, is_ordinary, simplified

BLOCK_TAGS = (  # noqa: SIM905
    "div section center body html article main aside nav header footer form fieldset details dialog hgroup marquee"
    " noscript object video audio canvas figure table tr ul ol dl menu frameset hr blockquote address figcaption"
    " caption legend summary button td th li dt dd pre p h1 h2 h3 h4 h5 h6"
).split()
"""A box's tag is its place in this list, where like tags are neighbours."""
PRE = BLOCK_TAGS.index("pre")
H1 = BLOCK_TAGS.index("h1")

_BOX, _ANCHOR, _SPAN, _FORMATTING, _BREAK, _IMAGE, _DATA, _SKIPPED, _TEXT = range(9)
_ROLES = {
    _BOX: " ".join(BLOCK_TAGS),
    _ANCHOR: "a",
    _FORMATTING: "b i u em strong sub sup tbody thead head",
    _BREAK: "br",
    _IMAGE: "img input",
    _DATA: "script meta link base title area frame iframe noframes",
    _SKIPPED: "style svg template select datalist textarea rt rp noembed source",
}
_MAX_WALK_DEPTH = 2 * MAX_DEPTH + 20  # the parser adds a tbody and a tr to each table
_MAX_ANCHOR_PIECES = 40
_MAX_ANCHOR_LENGTH = 1000
_MAX_TRIED_LISTS = 3  # one inside another, since each try reads the whole list
_MENUS = frozenset(BLOCK_TAGS.index(tag) for tag in ("ul", "ol", "nav", "menu"))
_UNKNOWN = (_SPAN, 0, 0)
_UNSEEN = HIDDEN | CONCEALED
_ABUTTING = "\0"  # stands where something follows a link or span at once; the parser leaves none in text
_NOFOLLOW = re.compile(r"(?<![^\s,])(?:nofollow|ugc|sponsored)(?![^\s,])", re.IGNORECASE)
_JOINT = re.compile(r"(?<=(.))\0+(?=(.))")

Attributes = dict[str, str | None]


@dataclass(slots=True, eq=False)
class Anchor:
    href: str
    text: str
    block: int  # the block that it starts in, or the next one if it is in none
    box: int
    nofollow: bool = False  # its `rel` holds nofollow, ugc or sponsored


@dataclass(slots=True)
class BlockTree:
    """A page as blocks, which are lines of text, in a tree of boxes, which are the elements that matter.

    Both are held as columns, in the page's order, so the boxes inside box `n` are those from `n` to `ends[n]`.
    """

    markup: str  # safe to give to a parser
    texts: list[str] = field(default_factory=list)  # with single spaces; only a `pre` or a menu has line breaks
    linked: list[int] = field(default_factory=list)  # how many of a block's characters are in links
    owners: list[int] = field(default_factory=list)  # the box that holds most of a block
    after_break: list[int] = field(default_factory=list)  # how many `<br>` part a block from the one before

    parents: list[int] = field(default_factory=lambda: [0])
    ends: list[int] = field(default_factory=lambda: [0])
    tags: list[int] = field(default_factory=lambda: [0])  # an inline box has its parent's
    hints: list[int] = field(default_factory=lambda: [0])

    title: str = ""
    root: Attributes = field(default_factory=dict)  # of `<html>`
    anchors: list[Anchor] = field(default_factory=list)  # areas and frames too
    metas: list[Attributes] = field(default_factory=list)
    head_links: list[Attributes] = field(default_factory=list)
    base: str | None = None
    scripts: list[str] = field(default_factory=list)  # inline code, and event handlers

    def nearest(self, wanted: int) -> list[int]:
        """For each box, the innermost box round it, itself included, that has one of these hints; else 0."""
        found = [0] * len(self.parents)
        for box, (parent, hints) in enumerate(zip(self.parents, self.hints, strict=True)):
            found[box] = box if hints & wanted else found[parent]
        return found


def segment(markup: str, encoded: bytes = b"") -> BlockTree:
    """Parses a page into blocks. `encoded` is the markup in UTF-8, if that is at hand."""
    encoded = encoded or markup.encode("utf-8", "replace")
    if is_ordinary(encoded):
        try:
            return _Walk(markup).run(encoded)
        except _TooDeep:
            pass
    markup = simplified(markup)
    return _Walk(markup).run(markup.encode("utf-8", "replace"))


class _TooDeep(Exception):
    pass


@cache
def _tag_tables() -> tuple[dict[int, tuple[int, int, int]], dict[int, int]]:
    """By the parser's tag number: each tag's role, place in BLOCK_TAGS and hints; and the roles that count in menus."""
    parsed = LexborHTMLParser("<p>text<!--comment-->")
    roles = {"time": _SPAN, "label": _SPAN} | {tag: role for role, tags in _ROLES.items() for tag in tags.split()}
    table = {
        parsed.create_node(tag).tag_id: (role, BLOCK_TAGS.index(tag) if role == _BOX else 0, OF_TAG.get(tag, 0))
        for tag, role in roles.items()
    }
    text, comment = parsed.css("p")[0].iter(include_text=True)
    in_menus = {kind: role for kind, (role, _, _) in table.items() if role in (_ANCHOR, _DATA, _FORMATTING)}
    return table | {comment.tag_id: (_SKIPPED, 0, 0), text.tag_id: (_TEXT, 0, 0)}, in_menus


class _Walk:
    """The walk of the DOM, and the crawler's hottest loop. A level of nesting may use only two stack frames."""

    def __init__(self, markup: str) -> None:
        self._tree = BlockTree(markup)
        self._table, self._roles_in_menus = _tag_tables()
        self._pieces: list[str] = []  # all the text so far
        self._start = 0  # the first piece of the open block
        self._longest = self._owner = self._linked = self._breaks = 0
        self._inline_end = -1  # the number of pieces when a link or span last closed
        self._lists = 0  # how many are open
        self._postponed: list[tuple[LexborNode, int, int, int]] = []

    def run(self, encoded: bytes) -> BlockTree:
        tree = self._tree
        if root := LexborHTMLParser(encoded, options=LexborDocumentOptions.WO_EVENTS).root:
            tree.root = root.attributes
            self._postponed.append((root, 0, 0, 0))
        for node, box, hints, depth in self._postponed:
            inner = self._open_box(0, tree.tags[box], hints)
            if node.tag == "a":
                self._visit_anchor(node.first_child, node.attributes, inner, depth)
            else:
                self._visit(node.first_child, inner, False, depth)
            self._end_block()
            tree.ends[inner] = len(tree.ends)
        tree.ends[0] = len(tree.ends)
        return tree

    def _visit(self, node: LexborNode | None, box: int, in_link: bool, depth: int) -> None:
        """Visits a node and the siblings after it."""
        if depth > _MAX_WALK_DEPTH:
            raise _TooDeep
        pieces, tree = self._pieces, self._tree
        while node is not None:
            role, tag, hints = self._table.get(node.tag_id, _UNKNOWN)
            if role <= _SPAN and (attributes := node.attributes):
                if names := attributes.get("class"):
                    hints |= of_names(names[:MAX_NAME_LENGTH])
                if (len(attributes) > 1 or not names) and not OTHER_ATTRIBUTES.isdisjoint(attributes):
                    hints |= self._read_others(attributes)
            if role == _TEXT:
                if self._longest or not node.is_empty_text_node:
                    self._add_text(node.text_content or "", box, in_link)
            elif role == _BOX:
                if self._longest:
                    self._end_block()
                self._breaks = 0
                inner = self._open_box(box, tag, hints)
                if tag in _MENUS:
                    self._visit_list(node, inner, in_link, depth + 1)
                elif (child := node.first_child) is not None:
                    self._visit(child, inner, in_link, depth + 1)
                if self._longest:
                    self._end_block()
                self._breaks = 0
                tree.ends[inner] = len(tree.ends)
            elif role == _FORMATTING:
                self._visit(node.first_child, box, in_link, depth + 1)
            elif role > _FORMATTING:
                self._visit_leaf(node, role, box)
            elif hints & _UNSEEN and self._longest:
                self._postponed.append((node, box, hints, depth + 1))  # it must not cut into a sentence
            else:
                if self._longest and self._inline_end == len(pieces):
                    pieces.append(_ABUTTING)
                inner = self._open_box(box, tree.tags[box], hints | INLINE) if hints else box
                if role == _ANCHOR:
                    self._visit_anchor(node.first_child, attributes, inner, depth)
                else:
                    self._visit(node.first_child, inner, in_link, depth + 1)
                self._inline_end = len(pieces)
                if hints:
                    tree.ends[inner] = len(tree.ends)
            node = node.next

    def _add_text(self, text: str, box: int, in_link: bool) -> None:
        length = len(text.strip())
        if length and self._inline_end == len(self._pieces) and text[0].isupper() and self._longest > 3:
            self._pieces.append(_ABUTTING)
        if length or self._longest:
            self._pieces.append(text)
        if in_link:
            self._linked += length
        if length > self._longest:
            self._longest, self._owner = length, box

    def _visit_list(self, node: LexborNode, box: int, in_link: bool, depth: int) -> None:
        """A list of nothing but links becomes one block, at a fraction of the cost. Half of most pages is such."""
        if self._lists < _MAX_TRIED_LISTS and (anchors := self._menu_anchors(node, box)):
            tree = self._tree
            tree.anchors += anchors
            tree.texts.append("\n".join([anchor.text for anchor in anchors if anchor.text]))
            tree.linked.append(len(tree.texts[-1]))
            tree.owners.append(box)
            tree.after_break.append(0)
        else:
            self._lists += 1
            self._visit(node.first_child, box, in_link, depth)
            self._lists -= 1

    def _menu_anchors(self, menu: LexborNode, box: int) -> list[Anchor]:
        """The links of a list, unless they are few, or it has other text, or something that needs the whole walk."""
        links, roles = [], self._roles_in_menus
        for node in menu.traverse():
            if node.tag_id in roles:
                if (role := roles[node.tag_id]) == _ANCHOR:
                    links.append(node)
                elif role == _DATA or (node.first_child and (node.prev or node.next)):
                    return []
        if len(links) < 3:
            return []
        texts = [" ".join(link.text(True, " ")[:_MAX_ANCHOR_LENGTH].split()) for link in links]
        linked = sum(map(len, texts)) + len(texts) - texts.count("")
        whole = menu.text(True, " ", False, True)
        if not linked or (linked < 0.9 * len(whole) and linked < 0.9 * len(" ".join(whole.split()))):
            return []
        anchors, block = [], len(self._tree.texts)
        for link, text in zip(links, texts, strict=True):
            attributes = link.attributes
            href = attributes.get("href")
            if href is None or (href in ("", "#") and "onclick" in attributes):
                return []
            anchors.append(Anchor(href, text, block, box, _is_nofollow(attributes)))
        return anchors

    def _visit_anchor(self, child: LexborNode | None, attributes: Attributes, box: int, depth: int) -> None:
        pieces, href = self._pieces, attributes.get("href")
        start, block = len(pieces), len(self._tree.texts)
        self._visit(child, box, href is not None, depth + 1)
        if href is not None:
            text = pieces[start] if len(pieces) == start + 1 else "".join(pieces[start : start + _MAX_ANCHOR_PIECES])
            text = text[:_MAX_ANCHOR_LENGTH].replace(_ABUTTING, " ")
            self._tree.anchors.append(Anchor(href, text or _picture_text(child), block, box, _is_nofollow(attributes)))

    def _visit_leaf(self, node: LexborNode, role: int, box: int) -> None:
        if role == _BREAK:
            if self._longest and self._tree.tags[box] == PRE:
                self._pieces.append("\n")
                return
            self._end_block()
            self._breaks += 1
        elif role == _DATA:
            self._read_data(node, box)
        elif role == _IMAGE and self._longest:
            self._pieces.append(" ")

    def _read_data(self, node: LexborNode, box: int) -> None:
        tree, tag = self._tree, node.tag
        if tag in ("script", "noframes"):
            if (code := node.first_child) and "json" not in (node.attributes.get("type") or ""):
                tree.scripts.append(code.text_content or "")
            return
        attributes = node.attributes
        if tag == "meta":
            tree.metas.append(attributes)
        elif tag == "link":
            tree.head_links.append(attributes)
        elif tag == "title":
            tree.title = tree.title or node.text()
        elif tag == "base":
            tree.base = attributes.get("href") if tree.base is None else tree.base
        elif href := attributes.get("href" if tag == "area" else "src"):
            tree.anchors.append(
                Anchor(href, attributes.get("alt") or "", len(tree.texts), box, _is_nofollow(attributes))
            )
            self._end_block()

    def _read_others(self, attributes: Attributes) -> int:
        if handler := attributes.get("onclick"):
            self._tree.scripts.append(handler)
        return of_other_attributes(attributes)

    def _open_box(self, parent: int, tag: int, hints: int) -> int:
        tree = self._tree
        tree.parents.append(parent)
        tree.tags.append(tag)
        tree.hints.append(hints)
        tree.ends.append(0)
        return len(tree.ends) - 1

    def _end_block(self) -> None:
        if not self._longest:
            return
        tree, pieces = self._tree, self._pieces
        text = "".join(pieces[self._start :])
        if _ABUTTING in text:
            text = _JOINT.sub(_joint, text).replace(_ABUTTING, "")
        text = text.strip()
        if ("  " in text or not text.isprintable()) and tree.tags[self._owner] != PRE:
            text = " ".join(text.split())
        tree.texts.append(text)
        tree.linked.append(self._linked)
        tree.owners.append(self._owner)
        tree.after_break.append(self._breaks)
        pieces.append(" ")  # for the text of a link that spans blocks
        self._start = len(pieces)
        self._longest = self._linked = self._breaks = 0


def _joint(found: re.Match[str]) -> str:
    """A space where two abutting inline elements start a new word, which only a capital shows; otherwise nothing."""
    before, after = found.groups()
    return " " if after.isupper() and (before.islower() or before.isdigit() or before in ".,:;!?") else ""


def _is_nofollow(attributes: Attributes) -> bool:
    return "rel" in attributes and bool(_NOFOLLOW.search(attributes["rel"] or ""))


def _picture_text(picture: LexborNode | None) -> str:
    """The `alt` text of an image that starts a link, given the link's first child."""
    if picture is not None and picture.is_text_node:
        picture = picture.next
    return picture.attrs.sget("alt")[:_MAX_ANCHOR_LENGTH] if picture is not None and picture.tag == "img" else ""
