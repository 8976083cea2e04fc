"""Compares a post from a bulk interface with its public page.

An interface can give text that the page keeps behind a paywall, and it lacks the page's meta tags. The page comes in a
later request, perhaps to another worker, so the post is remembered by a small fingerprint that holds none of its text.
"""

from __future__ import annotations

import re
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

from tldcrawl import urls
from tldcrawl.bulk.blogger import robots_tags_of
from tldcrawl.bulk.seo_plugins import plugins_on_page
from tldcrawl.bulk.source import Post
from tldcrawl.http.codings import MAX_INFLATED_BYTES, decoded_body
from tldcrawl.records import Capture, Flag
from tldcrawl.text.cleaning import clean
from tldcrawl.text.decoding import charset_of, decode
from tldcrawl.text.html.blocks import segment
from tldcrawl.text.html.blocktree import BlockTree
from tldcrawl.text.html.directives import read_directives
from tldcrawl.text.html.hints import BITS, CONCEALED, HIDDEN

_MAX_MARKS = 24
_LAST_MARKS = 8  # a teaser is a post's start, so its last paragraphs tell most
_WIDTHS = (96, 48, 24, 8)  # letters at a paragraph's end: the most that it has, since stock phrases recur on a page
_MAX_PAGE_LETTERS = 500_000
_MIN_REST_LETTERS = 300
_UNSEEN = HIDDEN | CONCEALED
_ADDED_BY_PLUGINS = BITS["sharing"] | BITS["related"] | BITS["advert"] | BITS["caption"] | BITS["noscript"]
_BRACKETED = re.compile(r"\[[^\[\]]*+\]")  # shortcodes, footnote marks, and Cloudflare's [email protected]
_NOT_FREE = re.compile(r"""isAccessibleForFree["']?\s*+(?::|content=)\s*+["']?(?:https?://schema\.org/)?false""", re.I)
_LICENSE = 'link[rel~="license"], a[rel~="license"], footer a[href*="//creativecommons.org/licenses/"]'


@dataclass(frozen=True, slots=True)
class Comparison:
    """What a post's public page shows and asks."""

    mismatch: str = ""  # why the interface cannot stand in for the page; empty if it can
    opt_outs: frozenset[Flag] = frozenset()  # from the page's headers, meta tags and RSL licence
    license_url: str = ""
    follow: bool = True
    seo_plugins: frozenset[str] = frozenset()  # that have signed it


def witnesses(posts: Sequence[Post], count: int) -> list[Post]:
    """The posts to compare: the longest of each of `count` stretches, since a paywall lets short ones through."""
    letters = [(sum(map(len, _paragraphs(post))), post) for post in posts]
    usable = [pair for pair in letters if pair[0]]
    usable = [pair for pair in usable if not pair[1].opt_outs] or usable  # a witness speaks for the other posts
    stretches = (usable[len(usable) * n // count : len(usable) * (n + 1) // count] for n in range(count))
    return [max(stretch, key=lambda pair: pair[0])[1] for stretch in stretches if stretch]


def fingerprint(post: Post) -> str:
    """At most about 300 ASCII characters: the post's length in letters, and hashes of the ends of its paragraphs."""
    paragraphs = chosen = _paragraphs(post)
    if len(paragraphs) > _MAX_MARKS:
        earlier, spread = paragraphs[:-_LAST_MARKS], _MAX_MARKS - _LAST_MARKS
        chosen = [earlier[len(earlier) * n // spread] for n in range(spread)] + paragraphs[-_LAST_MARKS:]
    ends = (text[-next(width for width in _WIDTHS if width <= len(text)) :] for text in chosen)
    return " ".join([str(sum(map(len, paragraphs))), *(f"{len(end)}:{_hash(end):x}" for end in ends)])


def compare(post_fingerprint: str, page: Capture) -> Comparison:
    """Holds a post against the response for its address. No response raises."""
    if page.status != 200:
        return Comparison(f"its page has status {page.status}")
    body, _ = decoded_body(page, MAX_INFLATED_BYTES)
    markup = decode(body, charset_of(page.header("Content-Type")), urls.tld(page.url))
    tree = segment(markup)
    directives = read_directives(page, tree.metas, body=body)
    mismatch = "its page declares a paywall" if _NOT_FREE.search(markup) else _mismatch(post_fingerprint, tree)
    plugins = frozenset(plugins_on_page(markup) | robots_tags_of(page, directives.opt_outs))
    opt_outs = directives.opt_outs - {Flag.TDM_WAIVED}  # one page's waiver says nothing of the other posts
    return Comparison(mismatch, opt_outs, _license_url(tree, page.url), directives.follow, plugins)


def _mismatch(post_fingerprint: str, page: BlockTree) -> str:
    length, *written = post_fingerprint.split()
    marks = [(int(width), int(digest, 16)) for width, digest in (mark.split(":") for mark in written)]
    if not marks:
        return "the post has no text to compare"
    blocks = {number: _letters(page.texts[number]) for number in _blocks_outside(page, _UNSEEN)}
    shown = "".join(blocks.values())[:_MAX_PAGE_LETTERS]
    missing = set(marks)
    for width in {width for width, _ in marks}:
        missing.difference_update((width, _hash(shown[at : at + width])) for at in range(len(shown) - width + 1))
    if missing:
        return "its page does not show all of the post"
    is_excerpt = _letters_after(marks[-1], blocks, page) > max(int(length), _MIN_REST_LETTERS)
    return "the interface gives only the start of the post" if is_excerpt else ""


def _letters_after(mark: tuple[int, int], blocks: dict[int, str], page: BlockTree) -> int:
    """How much the page goes on after the marked paragraph, in paragraphs beside it."""
    width, digest = mark
    last = max((number for number, text in blocks.items() if _hash(text[-width:]) == digest), default=None)
    if last is None:
        return 0

    def place(number: int) -> tuple[int, int]:
        return page.parents[page.owners[number]], page.tags[page.owners[number]]

    return sum(len(text) for number, text in blocks.items() if number > last and place(number) == place(last))


def _paragraphs(post: Post) -> list[str]:
    """The letters of the post's own paragraphs, without the embeds and boxes that differ from one view to another."""
    tree = segment(post.html)

    def outside(hints: int) -> list[str]:
        unlinked = (n for n in _blocks_outside(tree, hints) if 2 * tree.linked[n] < len(tree.texts[n]))
        return [text for n in unlinked if len(text := _letters(tree.texts[n])) >= _WIDTHS[-1]]

    own, everything = outside(_UNSEEN | _ADDED_BY_PLUGINS), outside(_UNSEEN)
    # A box that holds most of a post is the post, whatever it is called.
    return own if 2 * sum(map(len, own)) >= sum(map(len, everything)) else everything


def _blocks_outside(tree: BlockTree, hints: int) -> Iterator[int]:
    nearest = tree.nearest(hints)
    return (number for number, owner in enumerate(tree.owners) if not nearest[owner])


def _letters(text: str) -> str:
    """Only letters and digits, since themes and proxies change quotes, dashes, spaces, case and addresses."""
    words = (word for word in _BRACKETED.sub(" ", clean(text)).split() if "@" not in word and "://" not in word)
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", "".join(words)).casefold()))


def _hash(letters: str) -> int:
    return zlib.crc32(letters.encode())


def _license_url(tree: BlockTree, url: str) -> str:
    """The last one, since a picture's credit comes before the site's footer."""
    hrefs = [link.attributes.get("href") for link in LexborHTMLParser(tree.markup).css(_LICENSE)]
    return next(filter(None, (urls.absolute(href, url) for href in reversed(hrefs) if href)), "")
