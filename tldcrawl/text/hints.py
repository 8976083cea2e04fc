"""Class hints: what an element's tag, class, id and style say about its role in the page, as a set of bits."""

from __future__ import annotations

import re
from functools import lru_cache

# Patterns for the words in class names and ids.
_WORDS = {
    "content": "content ^main ^body$ ^text$ ^txt$ ^isi$ inhalt innhold indhold konten ^prose ^rte$ ^copy$",
    "article": "article artikel ^entry ^story ^post$ ^news$ ^blog$ ^berita ^hentry ^detail ^single",
    "message": "^posts ^postbody ^postbit ^posttext ^posting message ^msg thread forum ^topic answer ^bb ^reply$",
    "lead": "^lead ^intro summary abstract excerpt ^desc standfirst ingress",
    "comment": "comment komment komentar disqus ^respond ^replies",
    "navigation": "^nav nav$ navbar menu crumb ^pagina ^pager ^tabs?$ toolbar ^skip ^toc$ ^links$ dropdown",
    "header": "header masthead ^top$ topbar ^logo ^brand ^head$",
    "footer": "footer ^foot$ copyright colophon ^bottom ^legal disclaimer ^imprint",
    "aside": "sidebar ^side aside widget ^rail ^secondary",
    "related": "relat recommend popular trending ^more teaser terkait outbrain taboola ^latest ^recent ^next ^prev",
    "sharing": "share sharing shariff social facebook twitter ^follow ^likes?$ ^print rating ^vot",
    "advert": "^ads?$ ^adv sponsor promo banner ^dfp werbung anzeige iklan ^cta$",
    "consent": "cookie consent gdpr privacy ^cmp onetrust ^cc$",
    "dialog": "modal popup overlay dialog ^alert ^notice tooltip paywall",
    "form": "newsletter subscri signup login search ^form$ ^btn button ^contact",
    "byline": "author byline ^meta ^date ^time ^tags?$ ^categor ^bio$ profile ^user ^posted ^info$ ^sig$ ^signature$",
    "caption": "caption credit ^figure ^photo ^image ^img gallery ^video ^media$ slide carousel",
    "title": "title headline heading judul",
    "item": "^item ^card ^list ^tile ^product ^grid",
    "unseen": "^hide$ ^hidden$ ^sr$ ^screen$ visually invisible ^none$",
}
_TAGS = {
    "main_tag": "main",
    "article_tag": "article",
    "navigation": "nav menu",
    "header": "header",
    "footer": "footer",
    "aside": "aside",
    "dialog": "dialog",
    "form": "form button label fieldset",
    "caption": "figure figcaption video audio canvas object",
    "byline": "address time",
    "list": "ul ol dl",
    "table": "table",
    "quotation": "blockquote",
    "noscript": "noscript",
    "marquee": "marquee",
}
_ROLES = {
    "main": "main_tag",
    "article": "article_tag",
    "navigation": "navigation",
    "menu": "navigation",
    "banner": "header",
    "contentinfo": "footer",
    "complementary": "aside",
    "dialog": "dialog",
    "alertdialog": "dialog",
    "search": "form",
}
NAMES = tuple(dict.fromkeys([*_WORDS, *_TAGS, "body_text", "hidden", "concealed", "inline"]))
BITS = {name: 1 << number for number, name in enumerate(NAMES)}
OF_TAG = {tag: BITS[name] for name, tags in _TAGS.items() for tag in tags.split()}
HIDDEN = BITS["hidden"]  # not displayed, as tabs and menus often are
CONCEALED = BITS["concealed"]  # displayed where nobody can see it
INLINE = BITS["inline"]
OTHER_ATTRIBUTES = frozenset({"id", "style", "hidden", "aria-hidden", "role", "itemprop", "onclick"})
MAX_NAME_LENGTH = 200

_PATTERNS = [(BITS[name], re.compile(words.replace(" ", "|"))) for name, words in _WORDS.items()]
_ALL = " ".join(_WORDS.values()).split()
_ANY_START = re.compile("|".join(word[1:] for word in _ALL if word.startswith("^")))
_ANY_PART = re.compile("|".join(word for word in _ALL if not word.startswith("^")))
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BODY_TEXT = re.compile(r"(?:article|entry|post|story|news|message|page)[_-]*(?:body|content|text)", re.IGNORECASE)
# Such names tell of the page's state or of a post's topics, not of the element's part.
_INCIDENTAL = re.compile(r"(?:tag|category|has|no|with|is|format|status)-|(?:text|bg|border|overflow|[a-z]{2}:\w+)-")
_HIDDEN_STYLE = re.compile(r"display:none|visibility:hidden")
_CONCEALING_STYLE = re.compile(
    r"(?:left|top|right|indent):-\d{3}|font-size:[01](?:px|pt|;|$)|opacity:0(?:\.00\d*)?(?:;|$)"
    r"|(?<![\w-])(?:height|width):[012](?:px|pt|;|$)"
)


@lru_cache(maxsize=1 << 16)
def of_names(names: str) -> int:
    """The hints of a class or id attribute, which callers cut to MAX_NAME_LENGTH."""
    hints = 0
    for name in names.split():
        hints |= _of_name(name.rstrip("0123456789"))
    return hints


@lru_cache(maxsize=1 << 16)
def _of_name(name: str) -> int:
    if _INCIDENTAL.match(name):
        return 0
    hints = BITS["body_text"] if _BODY_TEXT.search(name) else 0
    for word in _WORD.findall(name):
        hints |= _of_word(word.lower())
    return hints


@lru_cache(maxsize=1 << 14)
def _of_word(word: str) -> int:
    if not _ANY_START.match(word) and not _ANY_PART.search(word):  # most words, and quick to tell
        return 0
    return sum(bit for bit, pattern in _PATTERNS if pattern.search(word))


def of_other_attributes(attributes: dict[str, str | None]) -> int:
    """The hints of the attributes other than `class`."""
    hints = HIDDEN if "hidden" in attributes else 0
    if names := attributes.get("id"):
        hints |= of_names(names[:MAX_NAME_LENGTH])
    if style := attributes.get("style"):
        hints |= _of_style(style[:500])
    if role := _ROLES.get(attributes.get("role") or ""):
        hints |= BITS[role]
    if name := attributes.get("itemprop"):
        hints |= of_names(name[:MAX_NAME_LENGTH]) & ~BITS["comment"]  # schema.org calls replies in a thread comments
    if attributes.get("aria-hidden") == "true":
        hints |= BITS["unseen"]
    return hints


@lru_cache(maxsize=1 << 11)
def _of_style(style: str) -> int:
    style = "".join(style.lower().split())
    return (HIDDEN if _HIDDEN_STYLE.search(style) else 0) | (CONCEALED if _CONCEALING_STYLE.search(style) else 0)
