"""Block segmentation: one parse and one walk of an HTML page, from which its text, links and flags are made."""

from __future__ import annotations

import re
from functools import cache, cached_property

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from tldcrawl.text.cleaning import EMAIL_MASK, single_spaced
from tldcrawl.text.html import notation
from tldcrawl.text.html.blocktree import BLOCK_TAGS, H1, PRE, Anchor, Attributes, BlockTree
from tldcrawl.text.html.hints import (
    CONCEALED,
    HIDDEN,
    HIDDEN_ADDRESS,
    INLINE,
    MAX_NAME_LENGTH,
    OF_TAG,
    OFFSCREEN,
    OTHER_ATTRIBUTES,
    PANEL,
    of_names,
    of_other_attributes,
)
from tldcrawl.text.html.parser_limits import MAX_DEPTH, first_tags, is_ordinary, simplified, with_closed_frames
from tldcrawl.text.html.streaming import end_of_waiting_note, take_segments

_BOX, _ANCHOR, _SPAN, _FORMATTING, _BREAK, _IMAGE, _DATA, _NOTATION, _TEMPLATE, _SKIPPED, _TEXT = range(11)
_ROLES = {
    _BOX: " ".join(BLOCK_TAGS),
    _ANCHOR: "a",
    _FORMATTING: "b u em strong tbody thead head",
    _NOTATION: "i sub sup math del",
    _TEMPLATE: "template",
    _BREAK: "br",
    _IMAGE: "img input",
    _DATA: "script meta link base title area frame iframe embed noframes",
    _SKIPPED: "style svg select datalist textarea rt rp noembed source",
}
_MAX_WALK_DEPTH = 2 * MAX_DEPTH + 20  # the parser adds a tbody and a tr to each table
_MAX_ANCHOR_PIECES = 40
_MAX_ANCHOR_LENGTH = 1000
_MAX_TRIED_LISTS = 3  # one inside another, since each try reads the whole list
_MENUS = frozenset(BLOCK_TAGS.index(tag) for tag in ("ul", "ol", "nav", "menu"))
_UNKNOWN = (_SPAN, 0, 0)
_UNSEEN = HIDDEN | CONCEALED | OFFSCREEN
_BUTTON, _NOSCRIPT = BLOCK_TAGS.index("button"), BLOCK_TAGS.index("noscript")
_TELLING_WHEN_EMPTY = frozenset({"onclick", "datetime", "itemprop", "aria-controls", "data"})
_TOGGLES = frozenset({"aria-controls", "data-toggle", "data-bs-toggle"})
_FORMULA_CLASS = re.compile(r"(?<![\w-])(?:latex|tex|math|equation|ql-img-inline-formula)(?![\w-])")
_MAX_TEX_LENGTH = 200
_ABUTTING = "\0"  # stands where something follows a link or span at once; the parser leaves none in text
_NOFOLLOW = re.compile(r"(?<![^\s,])(?:nofollow|ugc|sponsored)(?![^\s,])", re.IGNORECASE)
_JOINT = re.compile(r"(?<=(.))\0+(?=(.))")


def segment(markup: str, encoded: bytes = b"") -> BlockTree:
    """Parses a page into blocks. `encoded` is the markup in UTF-8, if that is at hand."""
    walk = _walked(markup, encoded or markup.encode("utf-8", "replace"))
    if walk.has_runaway_frame:
        markup = with_closed_frames(markup)
        walk = _walked(markup, markup.encode("utf-8", "replace"))
    return walk.tree


def _walked(markup: str, encoded: bytes) -> _Walk:
    if is_ordinary(encoded):
        try:
            return _Walk(markup).run(encoded)
        except _TooDeep:
            pass
    safe = simplified(start := first_tags(markup))
    walk = _Walk(safe).run(safe.encode("utf-8", "replace"))
    walk.tree.is_cut = len(start) < len(markup)
    return walk


class _TooDeep(Exception):
    """The page is nested more deeply than the walk's stack allows."""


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
    in_menus = {kind: role for kind, (role, _, _) in table.items() if role in (_ANCHOR, _DATA, _FORMATTING, _NOTATION)}
    return table | {comment.tag_id: (_SKIPPED, 0, 0), text.tag_id: (_TEXT, 0, 0)}, in_menus


class _Walk:
    """The walk of the DOM, and the crawler's hottest loop. A level of nesting may use only two stack frames."""

    def __init__(self, markup: str) -> None:
        self.tree = BlockTree(markup)
        self._table, self._roles_in_menus = _tag_tables()
        self._pieces: list[str] = []  # all the text so far
        self._start = 0  # the first piece of the open block
        self._longest = self._owner = self._linked = self._breaks = 0
        self._inline_end = -1  # the number of pieces when a link or span last closed
        self._lists = 0  # how many are open
        self._postponed: list[tuple[LexborNode, int, int, int]] = []
        self._panel_ids: set[str] = set()
        self.has_runaway_frame = False

    def run(self, encoded: bytes) -> _Walk:
        tree = self.tree
        if root := LexborHTMLParser(encoded, options=LexborDocumentOptions.WO_EVENTS).root:
            tree.root = root.attributes
            self._postponed.append((root, 0, 0, 0))
            self._root = root
        for node, box, hints, depth in self._postponed:
            inner = self._open_box(0, tree.tags[box], hints, "")
            if node.tag == "a":
                self._visit_anchor(node.first_child, node.attributes, inner, depth)
            else:
                self._visit(node.first_child, inner, False, depth)
            self._end_block()
            tree.ends[inner] = len(tree.ends)
        tree.ends[0] = len(tree.ends)
        return self

    @cached_property
    def _segments(self) -> dict[str, LexborNode]:
        return take_segments(self._root, self.tree.markup)

    def _visit(self, node: LexborNode | None, box: int, in_link: bool, depth: int) -> None:
        """Visits a node and the siblings after it."""
        if depth > _MAX_WALK_DEPTH:
            raise _TooDeep
        pieces, tree, table = self._pieces, self.tree, self._table
        ends = tree.ends
        while node is not None:
            role, tag, hints = table.get(node.tag_id, _UNKNOWN)
            if role == _TEXT:
                if self._longest or not node.is_empty_text_node:
                    self._add_text(node.text_content or "", box, in_link)
            elif role > _FORMATTING:
                node = self._visit_special(node, role, box, in_link, depth + 1)
            elif role == _FORMATTING:
                self._visit(node.first_child, box, in_link, depth + 1)
            elif (child := node.first_child) is None and role != _ANCHOR:
                self._visit_empty(node, role, box)
            else:
                names = ""
                if attributes := node.attributes:
                    if names := attributes.get("class") or "":
                        hints |= of_names(names := names[:MAX_NAME_LENGTH])
                    if (len(attributes) > 1 or not names) and not OTHER_ATTRIBUTES.isdisjoint(attributes):
                        hints |= self._read_others(node, attributes, box)
                        names = names or (attributes.get("id") or "")[:MAX_NAME_LENGTH]
                    if hints & HIDDEN and self._is_in_accordion(hints, box):
                        hints = hints & ~HIDDEN | PANEL
                if role == _BOX and not (self._longest and (hints & OFFSCREEN or tag == _NOSCRIPT)):
                    if self._longest:
                        self._end_block()
                    self._breaks = 0
                    if tag == _BUTTON and (tree.tags[box] >= H1 or hints & PANEL):
                        tag, hints = max(tree.tags[box], H1 + 2), hints & PANEL  # the heading of an accordion's panel
                    inner = self._open_box(box, tag, hints, names)
                    if tag in _MENUS:
                        self._visit_list(node, inner, in_link, depth + 1)
                    else:
                        self._visit(child, inner, in_link, depth + 1)
                    if self._longest:
                        self._end_block()
                    self._breaks = 0
                    ends[inner] = len(ends)
                elif role == _BOX or (hints & _UNSEEN and self._leaves_its_line(hints, names, in_link)):
                    self._postponed.append((node, box, hints, depth + 1))  # it must not cut into a sentence
                elif hints & HIDDEN_ADDRESS and not in_link:
                    self._add_text(EMAIL_MASK, box, in_link)
                else:
                    if self._longest and self._inline_end == len(pieces):
                        pieces.append(_ABUTTING)
                    inner = self._open_box(box, tree.tags[box], hints | INLINE, names) if hints else box
                    if role == _ANCHOR:
                        self._visit_anchor(child, attributes, inner, depth)
                    else:
                        self._visit(child, inner, in_link, depth + 1)
                    self._inline_end = len(pieces)
                    if hints:
                        ends[inner] = len(ends)
            node = node.next

    def _visit_empty(self, node: LexborNode, role: int, box: int) -> None:
        """A fifth of all elements are empty. They need no box."""
        if role == _BOX:
            self._end_block()
            self._breaks = 0
        elif self._longest:
            self._inline_end = len(self._pieces)
        if not _TELLING_WHEN_EMPTY.isdisjoint(attributes := node.attributes):
            self._read_others(node, attributes, box)

    def _visit_special(self, node: LexborNode, role: int, box: int, in_link: bool, depth: int) -> LexborNode:
        """Visits an element that is neither a box nor a span. Gives the last sibling that this has dealt with."""
        if role == _IMAGE:
            self.tree.pictures.append(box)
            if self._longest:
                is_formula = _FORMULA_CLASS.search(node.attrs.sget("class"))
                self._pieces.append(f" {node.attrs.sget('alt')[:_MAX_TEX_LENGTH]} " if is_formula else " ")
        elif role == _DATA:
            self._read_data(node, box)
        elif role == _BREAK and self._longest and self.tree.tags[box] == PRE:
            self._pieces.append("\n")
        elif role == _BREAK:
            self._end_block()
            self._breaks += 1
        elif role == _NOTATION:
            if (child := node.first_child) is not None and not self._read_notation(node, box, in_link):
                self._visit(child, box, in_link, depth)
        elif role == _TEMPLATE and ":" in (name := node.id or "") and name in self._segments:
            self._visit(self._segments.pop(name).first_child, box, in_link, depth)
            return end_of_waiting_note(node)
        return node

    def _leaves_its_line(self, hints: int, names: str, in_link: bool) -> bool:
        """Whether an unseen span is taken out of its line. Wikipedia hides a formula's only readable form."""
        return bool(self._longest or (hints & OFFSCREEN and not in_link)) and "mathml" not in names

    def _is_in_accordion(self, hints: int, box: int) -> bool:
        """Whether a hidden element, the two boxes round it or the one before it say that a click will show it."""
        known = self.tree.hints
        return bool((hints | known[box] | known[self.tree.parents[box]] | known[-1]) & PANEL)

    def _read_notation(self, node: LexborNode, box: int, in_link: bool) -> bool:
        """Whether the element was one whose text is not simply that of its children."""
        tag, before = node.tag, self._pieces[-1] if self._longest else ""
        if tag == "i":
            return "material-" in node.attrs.sget("class")  # an icon that a font draws from its name
        if tag == "del":
            return (following := node.next) is not None and "ins" in (
                following.tag,
                following.next and following.next.tag,
            )
        if tag == "math":
            text: str | None = notation.formula(node)
        else:
            text = notation.superscript(node, before) if tag == "sup" else notation.subscript(node, before)
        if text is not None:
            self._add_text(text, box, in_link)
            for link in node.css("a[href]"):
                self.tree.anchors.append(Anchor(link.attrs.sget("href"), "", len(self.tree.texts), box))
        return text is not None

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
            tree = self.tree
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
        anchors, block = [], len(self.tree.texts)
        for link, text in zip(links, texts, strict=True):
            attributes = link.attributes
            href = attributes.get("href")
            if href is None or (href in ("", "#") and "onclick" in attributes):
                return []
            nofollow = "rel" in attributes and _is_nofollow(attributes)
            if nofollow and of_other_attributes(attributes) & _UNSEEN:  # it may be a decoy, and needs its own box
                return []
            anchors.append(Anchor(href, text, block, box, nofollow))
        return anchors

    def _visit_anchor(self, child: LexborNode | None, attributes: Attributes, box: int, depth: int) -> None:
        pieces, href = self._pieces, attributes.get("href")
        start, block = len(pieces), len(self.tree.texts)
        is_toggle = href and href[0] == "#" and not _TOGGLES.isdisjoint(attributes)  # an accordion's heading
        self._visit(child, box, href is not None and not is_toggle, depth + 1)
        if href is not None:
            text = pieces[start] if len(pieces) == start + 1 else "".join(pieces[start : start + _MAX_ANCHOR_PIECES])
            text = text[:_MAX_ANCHOR_LENGTH].replace(_ABUTTING, " ")
            self.tree.anchors.append(
                Anchor(href, text or _picture_text(child), block, box, "rel" in attributes and _is_nofollow(attributes))
            )

    def _read_data(self, node: LexborNode, box: int) -> None:
        tree, tag = self.tree, node.tag
        if tag in ("script", "noframes"):
            if (code := node.first_child) is None:
                return
            kind = node.attributes.get("type") or ""
            if "ld+json" in kind:
                tree.linked_data.append(code.text_content or "")
            elif kind == "math/tex" and self._longest:
                self._pieces.append((code.text_content or "")[:_MAX_TEX_LENGTH])
            elif "json" not in kind:
                tree.scripts.append(code.text_content or "")
            return
        attributes = node.attributes
        if tag == "iframe" and node.text()[:100].lstrip().replace(" ", "").startswith("</noscript"):
            self.has_runaway_frame = True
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

    def _read_others(self, node: LexborNode, attributes: Attributes, box: int) -> int:
        """Notes what the attributes other than `class` say, and gives their hints."""
        tree, hints = self.tree, of_other_attributes(attributes)
        if (shown := attributes.get("data")) and node.tag == "object":  # a document in the browser's own viewer
            tree.anchors.append(Anchor(shown, "", len(tree.texts), box))
        if handler := attributes.get("onclick"):
            tree.scripts.append(handler)
        if item_type := attributes.get("itemtype"):
            tree.item_types.append(item_type)
        if "datetime" in attributes or attributes.get("itemprop") in ("datePublished", "dateCreated"):
            tree.dates.append((len(tree.ends), attributes))
        if controlled := attributes.get("aria-controls"):
            self._panel_ids.add(controlled)
            return hints | PANEL
        return hints | PANEL if hints & HIDDEN and attributes.get("id") in self._panel_ids else hints

    def _open_box(self, parent: int, tag: int, hints: int, names: str) -> int:
        tree = self.tree
        tree.parents.append(parent)
        tree.tags.append(tag)
        tree.hints.append(hints)
        tree.names.append(names)
        tree.ends.append(0)
        return len(tree.ends) - 1

    def _end_block(self) -> None:
        if not self._longest:
            return
        tree, pieces = self.tree, self._pieces
        text = "".join(pieces[self._start :])
        if _ABUTTING in text:
            text = _JOINT.sub(_joint, text).replace(_ABUTTING, "")
        text = text.strip()
        if ("  " in text or not text.isprintable()) and tree.tags[self._owner] != PRE:
            text = single_spaced(text)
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
    return bool(_NOFOLLOW.search(attributes.get("rel") or ""))


def _picture_text(picture: LexborNode | None) -> str:
    """The `alt` text of an image that starts a link, given the link's first child."""
    if picture is not None and picture.is_text_node:
        picture = picture.next
    return picture.attrs.sget("alt")[:_MAX_ANCHOR_LENGTH] if picture is not None and picture.tag == "img" else ""
