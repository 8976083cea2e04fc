"""Keeps the HTML parser's time and memory in proportion to the page.

The HTML standard's tree builder is quadratic in the depth of nesting and in the attributes of one tag, and it copies
every unclosed formatting element into each later block: 14 kB can make a million elements. This parser is also
quadratic in a page's distinct attribute names. `is_ordinary` rules these out cheaply, and `simplified` rewrites the few
other pages, text and links intact, so that they cannot happen.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import islice

import numpy as np
import pcre2
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

_MAX_START_TAGS = 15_000
MAX_DEPTH = 150
MAX_ELEMENTS = 20_000  # after this many, the rest of a page is lines and links without structure
MAX_TAGS = 150_000  # the rest of a page is not read
_MAX_ATTRIBUTES = 40_000  # of the tags that have more than a few
_MAX_IN_ONE_TAG = 10_000
_MAX_COSTLY_BYTES = 2_000_000  # of those tags, which may overlap
_NODE_BYTES = 160  # of an element or an attribute in the parser's tree
_MAX_COPIED_BYTES = 200_000_000
_MAX_TAGS_IN_LINK = 24

_FORMATTING = "b big code em font i nobr s small strike strong tt u"
_PHRASING = frozenset(f"{_FORMATTING} abbr bdi bdo cite del dfn ins kbd mark q samp span sub sup time var wbr".split())
_DROPPED = frozenset(f"{_FORMATTING} html head body tbody thead tfoot plaintext".split())
_VOID = frozenset("area base br col embed frame hr img input link meta param source track wbr".split())  # noqa: SIM905
_ENDED_BY_SIBLING = {
    **dict.fromkeys(("td", "th"), ("td", "th")),
    **dict.fromkeys(("dd", "dt"), ("dd", "dt")),
    **{name: (name,) for name in ("p", "li", "tr", "option")},
}
_SCOPES = frozenset({"table", "ul", "ol", "dl", "div", "select"})
_NEEDED = re.compile(
    "alt|aria-controls|class|content|data|datetime|hidden|href|http-equiv|id|itemprop|itemtype|lang|name|onclick"
    "|property|rel|role|src|style|type|hreflang"
    # For requisites.
    "|as|background|height|imagesrcset|poster|srcset|width|xlink:href|data-(?:lazy-)?(?:src|srcset|bg|original)"
)

_ATTRIBUTE = r"""[\s/]*+[^\s/>][^\s/>=]*+(?>\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_RAW = "script|style|title|textarea|xmp|iframe|noembed|noframes"
_TOKEN = re.compile(
    rf"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|[!?][^>]*+>?"
    rf"|(?P<raw>{_RAW})(?=[\s/>])(?P<settings>(?>{_ATTRIBUTE})*+)[\s/]*+>?"
    r"(?P<content>(?>[^<]++|<(?!/(?P=raw)\b))*+)(?:<[^>]*+>?)?"
    rf"|(?P<end>/?)(?P<name>[a-z][^\s/>]*+)(?P<attributes>(?>{_ATTRIBUTE})*+)(?P<slash>[\s/]*+)>?|<*(?=<)|)",
    re.DOTALL | re.IGNORECASE | re.ASCII,
)
_ATTRIBUTES = re.compile(_ATTRIBUTE, re.ASCII)

_EMPTY_ELEMENT = re.compile(rf"<({_RAW}|a|div)(\s[^<>]*?)?/>")
_RUNAWAY_FRAME = re.compile(r"<iframe\s[^<>]*+>(?=\s*+</noscript)")
_PLAINLY_NEEDED = re.compile(r"""(?: (?:class|id|href)="[^"]*+"){0,3}""")

_CARRIED_OVER = f"(?i:a|body|html|{_FORMATTING.replace(' ', '|')})[\\s/]"  # their attributes are copied or merged
# Outside quotes these stop at a `<`, so no byte is read for more than a few of them.
_FEW_ATTRIBUTES = r"""(?>[\s/]*+[^\s/<>][^\s/<>=]*+(?>\s*+=\s*+(?:"[^"]*+"|'[^']*+'|(?!["'])[^\s<>]*+))?+){0,8}+"""
_HARMLESS = (
    r"/[a-z0-9]++>",  # a case of the last one, spelt so that it matches faster
    r"""a(?>\s++[\w-]{1,40}+(?>=(?:"[^"]{0,600}+"|'[^']{0,600}+'|[^\s"'<>]{1,600}+))?+){0,6}+\s*+>""",
    r"[^a-zA-Z/]",
    *(rf"{name}(?=\s){_FEW_ATTRIBUTES}>[^<]*+</{name}>" for name in ("i", "a", "b", "code", "em", "strong")),
    rf"(?!{_CARRIED_OVER})[a-zA-Z/][^\s/<>]*+{_FEW_ATTRIBUTES}[\s/]*+>",
)
# It reads every tag of every page. As PCRE2's machine code it takes a quarter of the time that `re` does.
_COSTLY_TAG = pcre2.compile(
    rf"<(?!{'|'.join(_HARMLESS)})(?=({_CARRIED_OVER}(?>{_ATTRIBUTE})*+)|([^\s/>]*+(?>{_ATTRIBUTE})*+))".encode(),
    jit=False,
)
with suppress(pcre2.LibraryError):  # a hardened system lets no program make machine code
    _COSTLY_TAG.jit_compile()
_ATTRIBUTE_BYTES = re.compile(_ATTRIBUTE.encode())


def is_ordinary(markup: bytes) -> bool:
    """Whether the page is safe to parse as it is.

    Every `<` is taken for the start of a tag, since a page could hide a costly one from a check that skipped scripts,
    comments or quoted values.
    """
    tags = int(np.count_nonzero(np.frombuffer(markup, np.uint8) == ord("<")))  # a fifth of the time of `count`
    if tags > _MAX_START_TAGS and (tags > 2 * _MAX_START_TAGS or tags - markup.count(b"</") > _MAX_START_TAGS):
        return False
    if b"\v" in markup:  # a space to these patterns, but not to the parser
        return False
    carried: list[bytes] = []
    crowded: list[bytes] = []
    read_bytes = 0
    try:
        for found in _COSTLY_TAG.finditer(markup):
            tag = (carried_tag := found[1]) or found[2]
            (carried if carried_tag else crowded).append(tag)
            if (read_bytes := read_bytes + len(tag)) > _MAX_COSTLY_BYTES:
                return False
    except pcre2.LibraryError:  # a tag is past PCRE2's own limits of stack or steps
        return False
    costly = [b" ".join(carried), *crowded]
    counts = (_most_attributes, _attribute_count)
    copies_little = any(_carried_bytes(carried, count) * tags <= _MAX_COPIED_BYTES for count in counts)
    return copies_little and any(_are_few([*map(count, costly)]) for count in counts)


def _most_attributes(tag: bytes) -> int:
    """A quick upper bound, which settles nearly every page: each attribute follows a space, a slash or a quote."""
    return 1 + len(tag) - len(tag.translate(None, b" \t\n\r\f/\"'"))


def _attribute_count(tag: bytes) -> int:
    return len(_ATTRIBUTE_BYTES.findall(tag))


def _are_few(attributes: list[int]) -> bool:
    """From the number in each tag. Memory goes by their sum, and time by the sum of their squares."""
    return sum(attributes) <= _MAX_ATTRIBUTES and sum(count**2 for count in attributes) <= _MAX_IN_ONE_TAG**2


def _carried_bytes(tags: Iterable[bytes], attributes: Callable[[bytes], int]) -> int:
    """At most how much the parser copies into each block, if none of these tags is closed."""
    link_bytes = formatting_bytes = 0
    for tag, count in Counter(tags).items():
        size = len(tag) + _NODE_BYTES * attributes(tag)
        if tag.startswith((b"a", b"A")):  # a link closes the one before it
            link_bytes = max(link_bytes, size)
        else:  # the parser keeps three of a kind
            formatting_bytes += size * min(count, 3)
    return link_bytes + formatting_bytes


def parsed(markup: str) -> LexborHTMLParser:
    """The DOM of any page, in bounded time and memory."""
    encoded = (markup := with_closed_frames(markup)).encode("utf-8", "replace")
    safe = encoded if is_ordinary(encoded) else simplified(first_tags(markup)).encode("utf-8", "replace")
    return LexborHTMLParser(safe, options=LexborDocumentOptions.WO_EVENTS)


def with_closed_frames(markup: str) -> str:
    """A browser skips what is in a `<noscript>`. To the parser, a frame that is left open there swallows the page."""
    return _RUNAWAY_FRAME.sub(r"\g<0></iframe>", markup)


def from_xhtml(markup: str) -> str:
    """Gives end tags to empty elements such as `<script/>`, which in HTML would swallow the rest of the page."""
    return _EMPTY_ELEMENT.sub(r"<\1\2></\1>", markup)


def first_tags(markup: str) -> str:
    """The page up to MAX_TAGS. A script or a comment counts as one."""
    if markup.count("<") > MAX_TAGS and (beyond := next(islice(_TOKEN.finditer(markup), MAX_TAGS, None), None)):
        return markup[: beyond.start()]
    return markup


def simplified(markup: str) -> str:
    """The page with bounded nesting, every element closed in order, and no formatting elements."""
    return _TOKEN.sub(_Simplifier().rewrite, markup.replace("\v", " "))


class _Simplifier:
    """Rewrites a page's tags one by one, and keeps track of the elements that are open."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self._counts: Counter[str] = Counter()
        self._elements = 0
        self._link_tags_left = 0
        self._flat = False
        self._needed = cache(_needed)  # a long page repeats its tags

    def rewrite(self, token: re.Match[str]) -> str:
        name = token["name"]
        if name is None:
            if raw := token["raw"]:
                return f"<{raw}{self._needed(token['settings'])}>{token['content'].replace('<', '< ')}</{raw}>"
            return "" if token[0].strip("<") else "&lt;" * len(token[0])
        name = name.lower()
        if name in _DROPPED:
            return f"<html{self._needed(token['attributes'])}>" if name == "html" and not self._elements else ""
        if name == "a":
            self._link_tags_left = 0 if token["end"] else _MAX_TAGS_IN_LINK
            return "</a>" if token["end"] else f"</a><a{self._needed(token['attributes'])}>"
        if self._flat and name == "img" and not token["end"]:
            return f"<img{self._needed(token['attributes'])}>"
        if self._flat:
            return "" if name in _PHRASING else "\n"
        self._link_tags_left -= 1
        link_end = "</a>" if self._link_tags_left == 0 else ""
        return link_end + (self._end(name) if token["end"] else self._start(name, token))

    def _start(self, name: str, token: re.Match[str]) -> str:
        self._elements += 1
        if self._elements > MAX_ELEMENTS:
            self._flat = True
            return f"{self._close_from(0)}</a><pre>"
        closing = self._end_sibling(name) if name in _ENDED_BY_SIBLING else ""
        tag = f"{closing}<{name}{self._needed(token['attributes'])}>"
        if name in _VOID:
            return tag
        if "/" in token["slash"] and (name == "svg" or self._counts["svg"]):
            return f"{tag}</{name}>"
        if len(self._open) >= MAX_DEPTH:
            return closing if name in _PHRASING else f"{closing}<br>"
        self._open.append(name)
        self._counts[name] += 1
        return tag

    def _end(self, name: str) -> str:
        if name in _PHRASING:
            return self._close_from(len(self._open) - 1) if self._open[-1:] == [name] else ""
        if not self._counts[name]:
            return "<br>" if name in ("p", "br") or len(self._open) >= MAX_DEPTH - 1 else ""
        return self._close_from(len(self._open) - 1 - self._open[::-1].index(name))

    def _end_sibling(self, name: str) -> str:
        for depth in range(len(self._open) - 1, max(len(self._open) - 8, -1), -1):
            if self._open[depth] in _ENDED_BY_SIBLING[name]:
                return self._close_from(depth)
            if self._open[depth] in _SCOPES:
                break
        return ""

    def _close_from(self, depth: int) -> str:
        closing = ""
        while len(self._open) > depth:
            name = self._open.pop()
            self._counts[name] -= 1
            closing += f"</{name}>"
        return closing


def _needed(attributes: str) -> str:
    if _PLAINLY_NEEDED.fullmatch(attributes):
        return attributes
    found = (attribute.lstrip("/ \t\r\n\f") for attribute in _ATTRIBUTES.findall(attributes))
    named = {attribute.partition("=")[0].strip().lower(): attribute for attribute in found}
    return "".join(f" {attribute}" for name, attribute in named.items() if _NEEDED.fullmatch(name))
