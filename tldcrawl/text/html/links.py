"""The links of an HTML page."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, islice

from tldcrawl import urls
from tldcrawl.records import Kind, Link
from tldcrawl.text.cleaning import clean
from tldcrawl.text.documents.addresses import viewed_document
from tldcrawl.text.html.blocktree import Anchor, BlockTree
from tldcrawl.text.html.directives import Directives
from tldcrawl.text.html.hints import CONCEALED, HIDDEN, INLINE

MAX_LINKS = 50_000
MAX_ANCHOR_LENGTH = 200
_MAX_CHARACTERS = 10_000_000  # of all targets: a long base makes every short href long
_MAX_SCRIPT_LENGTH = 10_000  # a longer script is a library or a store of data
_MAX_QUOTED_LENGTH = 500
_CONTEXT_LENGTH = 100
_MAX_REGION_DEPTH = 40
_MAX_ALTERNATES = 1000
_NO_CONTEXT = ("", "", ())

_FIREWALL_PATHS = ("/cdn-cgi/", "/_Incapsula_Resource")  # Cloudflare's and Imperva's own
_LANGUAGE_TAG = re.compile(r"\A(?:[a-z]{2,3}|x)(?:-[a-z0-9]{1,8}){0,4}\Z")
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
# A whole string, not a piece of a sum.
_ADDRESS = r"""\\?["']((?>[^\s"'<>{}\\+]|\\/){1,500}+)\\?["'](?!\s*+\+)"""
_GOING = [
    (word, re.compile(rf"{word}{how}\s*+{_ADDRESS}"))
    for word, how in (
        ("location", r"(?:(?:\.href)?\s*+=|\.(?:replace|assign)\()"),
        ("window.open", r"\("),
        ("<a ", "[^<>]{0,200}?href="),
    )
]
_PATH = r"""((?:https?:)?\\?/(?>[^\s"'<>{}\\+]{1,500}+|\\/){1,50}+)["'](?!\s*+\+)"""
# One for each quote, since a pattern that starts with a fixed character is searched for several times as fast.
_QUOTED = [re.compile(quote + _PATH) for quote in "\"'"]
_PAGE_FILE = re.compile(r"\.(?:s?html?|php|aspx?|jsp|cfm)(?:\?.*[^=&])?$")
_OTHER_FILE = re.compile(r"(?<!/)/[^/]*\.\w{1,5}(?:\?.*)?$|[=&?]$")
_FOR_PROGRAMS = re.compile(r"ajax|xmlrpc|wp-(?:admin|json|content|includes)|/api/|piwik|matomo")


class Resolver:
    """Resolves each of one page's hrefs once, within the limits on a page's links."""

    def __init__(self, url: str, base: str | None) -> None:
        self._base = (base and urls.absolute(base, url)) or url
        self._root = "/".join(self._base.split("/", 3)[:3])  # unlike an origin, it keeps a user name
        self._targets: dict[str, str | None] = {}
        self._characters = 0

    def target(self, href: str) -> str | None:
        if href in self._targets:
            return self._targets[href]
        if len(self._targets) >= MAX_LINKS or self._characters > _MAX_CHARACTERS:
            return None
        target = urls.plain(href, self._root) or urls.canonical(href, self._base)
        self._targets[href] = target
        self._characters += len(target or "")
        return target


def anchor_text(text: str) -> str:
    return clean(text)[:MAX_ANCHOR_LENGTH].rstrip()


def page_links(
    tree: BlockTree, url: str, resolver: Resolver, directives: Directives, barred: Collection[str], with_context: bool
) -> tuple[Link, ...]:
    """The page's links: each target once, with its first anchor that has text. `barred` ones are not to be followed."""
    kinds = {resolver.target(href): kind for href, kind in _head_links(tree)}
    alternates = _alternates(tree, resolver)
    anchors: dict[str | None, Anchor | None] = dict.fromkeys(
        [*map(resolver.target, directives.refreshes), *kinds, *alternates]
    )
    code = list(tree.scripts)
    for anchor in tree.anchors:
        if target := resolver.target(anchor.href):
            if (known := anchors.get(target)) is None or (anchor.text and not known.text):
                anchors[target] = anchor
        elif anchor.href[:11].lower() == "javascript:":
            code.append(anchor.href)
    for href in _script_addresses(code, url):
        anchors.setdefault(resolver.target(href))

    unfollowed = {*barred, *_decoys(tree, resolver, anchors)}
    for viewer, shown in _viewed_documents(anchors):
        anchors.setdefault(shown, anchors[viewer])
        unfollowed |= {shown} if viewer in unfollowed else {viewer} if "/viewer.html?" in viewer else set()
    context = _Context(tree) if with_context else None
    links, usual = [], Kind.PAGE
    for target, named in anchors.items():
        if target:
            kind, follow = kinds.get(target, usual), directives.follow and target not in unfollowed
            before, after, region = context.around(named) if context and named else _NO_CONTEXT
            text, nofollow = (anchor_text(named.text), named.nofollow) if named else ("", False)
            links.append(
                Link(target, text, kind, follow, before, after, region, nofollow, 0, alternates.get(target, ""))
            )
    return tuple(links)


def _viewed_documents(targets: Collection[str | None]) -> list[tuple[str, str]]:
    """Each link to a viewer, and the file that it shows. pdf.js's own `viewer.html` is the same page for every file."""
    asking = (target for target in targets if target and "=" in target)
    return [(viewer, shown) for viewer in asking if (shown := viewed_document(viewer))]


def _alternates(tree: BlockTree, resolver: Resolver) -> dict[str | None, str]:
    """The page's versions in other languages, and often the page itself, each with its `hreflang` tags."""
    tags: dict[str | None, dict[str, None]] = {}
    for link in islice((link for link in tree.head_links if "hreflang" in link), _MAX_ALTERNATES):
        tag, href = (link["hreflang"] or "").strip().lower().replace("_", "-"), link.get("href")
        is_page = "alternate" in (link.get("rel") or "").lower().split() and "html" in (link.get("type") or "html")
        if href and is_page:
            tags.setdefault(resolver.target(href), {}).update(dict.fromkeys(_LANGUAGE_TAG.findall(tag)))
    return {target: " ".join(its_tags) for target, its_tags in tags.items()}


def _decoys(tree: BlockTree, resolver: Resolver, targets: Collection[str | None]) -> set[str | None]:
    """The targets that are planted to catch bots: a firewall's own, and those of hidden `nofollow` links alone.

    A link counts as hidden if it is alone in a hidden element. One among several is in a menu that a click opens.
    """
    decoys: set[str | None] = {target for path in _FIREWALL_PATHS for target in targets if target and path in target}
    if suspects := {one for one in tree.anchors if one.nofollow and tree.hints[one.box] & (HIDDEN | CONCEALED)}:
        in_box = Counter(anchor.box for anchor in tree.anchors)
        hidden = {anchor for anchor in suspects if in_box[anchor.box] == 1}
        shown = {resolver.target(anchor.href) for anchor in tree.anchors if anchor not in hidden}
        decoys |= {resolver.target(anchor.href) for anchor in hidden} - shown
    return decoys


def _head_links(tree: BlockTree) -> Iterator[tuple[str, Kind]]:
    for link in tree.head_links:
        if href := link.get("href"):
            if (link.get("type") or "").lower() in _FEED_TYPES:
                yield href, Kind.FEED
            elif (link.get("rel") or "").lower() == "sitemap":
                yield href, Kind.SITEMAP


def _script_addresses(scripts: Sequence[str], url: str) -> Iterator[str]:
    """Where scripts send the reader, and the strings in them that name a page under this TLD."""
    code = "\n".join(script for script in scripts if len(script) <= _MAX_SCRIPT_LENGTH)
    for word, pattern in _GOING:
        if word in code:
            yield from (href.replace("\\/", "/") for href in pattern.findall(code) if not href.startswith("#"))
    ending = f".{urls.host(url).rpartition('.')[2]}"
    for href in (href for pattern in _QUOTED for href in pattern.findall(code) if len(href) <= _MAX_QUOTED_LENGTH):
        href = href.replace("\\/", "/")
        if href.startswith(("http", "//")):
            is_near = "".join(href.split("/")[2:3]).endswith(ending)
            is_page = is_near and bool(_PAGE_FILE.search(href) or not _OTHER_FILE.search(href))
        else:
            is_page = bool(_PAGE_FILE.search(href))
        if is_page and not _FOR_PROGRAMS.search(href):
            yield href


class _Context:
    """Finds the text and the boxes round each of a page's anchors, for the strategies that weigh them."""

    def __init__(self, tree: BlockTree) -> None:
        self._tree = tree
        self._text = " ".join(tree.texts)
        self._starts = [0, *accumulate(len(text) + 1 for text in tree.texts)]
        self._position = 0
        self._regions: list[tuple[int, ...]] = [()]
        for box in range(1, len(tree.parents)):
            outer = self._regions[tree.parents[box]]
            skipped = tree.hints[box] & INLINE or len(outer) >= _MAX_REGION_DEPTH
            self._regions.append(outer if skipped else (*outer, box))

    def around(self, anchor: Anchor) -> tuple[str, str, tuple[int, ...]]:
        """The text before and after an anchor, and the boxes round it. Anchors come mostly in the page's order."""
        words = " ".join(anchor.text.split())
        start = self._starts[anchor.block]
        if start <= self._position < self._starts[min(anchor.block + 1, len(self._starts) - 1)]:
            start = self._position  # after the last link of the same block
        found = self._text.find(words, start, start + 5000)
        start, self._position = (found, found + len(words)) if found >= 0 else (start, start)
        before = self._text[max(start - _CONTEXT_LENGTH, 0) : start]
        return (
            clean(before),
            clean(self._text[self._position : self._position + _CONTEXT_LENGTH]),
            self._regions[anchor.box],
        )
