"""Class hints: what an element's tag, class, id and style say about its role in the page, as a set of bits."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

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
    "item": "^item ^card ^list ^tile ^grid",
    "product": "^product ^pdp ^plp ^sku",
    "price": "price pricing ^money ^cart basket",
    "review": "^review testimonial",
    "filter": "filter facet ^sort refine swatch",
    "panel": "accordion ^collaps ^faq ^pane$ ^toggle ^spoiler ^expand",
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
    "panel": "details",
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
    "tabpanel": "panel",
    "tooltip": "offscreen",
}
NAMES = tuple(
    dict.fromkeys(
        [*_WORDS, *_TAGS, "body_text", "hidden", "concealed", "inline", "offscreen", "cookie_notice", "address"]
    )
)
BITS = {name: 1 << number for number, name in enumerate(NAMES)}
OF_TAG = {tag: BITS[name] for name, tags in _TAGS.items() for tag in tags.split()}
HIDDEN = BITS["hidden"]  # not displayed, as tabs and menus often are
CONCEALED = BITS["concealed"]  # displayed where nobody can see it
INLINE = BITS["inline"]
PANEL = BITS["panel"]  # part of an accordion or of tabs, which a click shows
OFFSCREEN = BITS["offscreen"]  # words that are no part of the sentence round them: tooltips, labels for screen readers
COOKIE_NOTICE = BITS["cookie_notice"]
HIDDEN_ADDRESS = BITS["address"]  # Joomla's notice, in any language, in place of an e-mail address
OTHER_ATTRIBUTES = frozenset(
    {
        "id",
        "style",
        "hidden",
        "aria-hidden",
        "aria-controls",
        "role",
        "itemprop",
        "itemtype",
        "onclick",
        "popover",
        "is-email",
        "datetime",
        "data",
    }
)
MAX_NAME_LENGTH = 200

_PATTERNS = [(BITS[name], re.compile(words.replace(" ", "|"))) for name, words in _WORDS.items()]
_ALL = " ".join(_WORDS.values()).split()
_ANY_START = re.compile("|".join(word[1:] for word in _ALL if word.startswith("^")))
_ANY_PART = re.compile("|".join(word for word in _ALL if not word.startswith("^")))
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BODY_TEXT = re.compile(r"(?:article|entry|post|story|news|message|page)[_-]*(?:body|content|text)", re.IGNORECASE)
# Such names tell of the page's state or of a post's topics, not of the element's part.
_INCIDENTAL = re.compile(
    r"(?:tag|category|has|no|with|is|format|status|field--?label)-|(?:text|bg|border|overflow|[a-z]{2}:\w+)-"
)
_OFFSCREEN_NAME = re.compile(
    r"sr-?only|visually-?hidden|screen-?reader|element-invisible|off-?screen|show-for-sr|assistive-text|a11y-hidden"
    r"|(?:tooltip|popover)[_-]*(?:text|content|body|inner|box)|material-(?:icons|symbols)|^headerlink|mw-editsection$"
    r"|^(?:side|margin)note$|^katex-html|^mathjax_preview"
)
_COOKIE_NOTICE_NAME = re.compile(
    r"(?:cookies?|consent|gdpr|cmp)[_-]*"
    r"(?:bar|banner|notice|notif|pop|modal|dialog|law|consent|wall|message|warn|alert)"
    r"|^(?:onetrust-|cybotcookiebot|cmplz-cookiebanner|cky-(?:consent|modal)|didomi-(?:host|popup|notice)|qc-cmp"
    r"|usercentrics|borlabscookie|moove_gdpr|cc-window|iubenda-cs|truste-consent|osano-cm|tarteaucitronroot|cli-modal"
    r"|coi-banner|cmpbox)"
)
# Only a name with a word that starts so can match the patterns for whole names, which are slow to try.
_TELLING_WORD = re.compile(
    "article|entry|post|story|news|message|page|sr|visually|screen|invisible|off|assistive|hid|none|tooltip|popover"
    "|material|headerlink|editsection|sidenote|marginnote|katex|math|cookie|consent|gdpr|cmp|onetrust|cybot|cky|didomi"
    "|usercentrics|borlabs|cc$|iubenda|osano|tarteaucitron|cli$|coi$"
)
_TELLING = 1 << len(NAMES)
_HIDING_CLASSES = frozenset({"hidden", "hide", "d-none", "is-hidden"})
_SHOWING_CLASS = re.compile(r":(?:inline|block|flex|grid|table)|d-\w\w+-(?:inline|block|flex)")  # on a wider screen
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
        hints |= _of_name(name)
    return hints & ~HIDDEN if hints & HIDDEN and _SHOWING_CLASS.search(names) else hints


def words_of_names(attributes: Iterable[str]) -> set[str]:
    """The words of some class or id attributes, in lower case."""
    names = filterfalse(_INCIDENTAL.match, set(" ".join(attributes).split()))
    return set(" ".join(_WORD.findall(" ".join(names))).lower().split())


@lru_cache(maxsize=1 << 16)
def _of_name(name: str) -> int:
    hints = 0
    for word in _WORD.findall(name):
        hints |= _of_word(word)
    if not hints or _INCIDENTAL.match(name):
        return 0
    return hints & ~_TELLING | _of_whole_name(name.lower()) if hints & _TELLING else hints


def _of_whole_name(name: str) -> int:
    return (
        BITS["body_text"] * bool(_BODY_TEXT.search(name))
        | OFFSCREEN * bool(_OFFSCREEN_NAME.search(name))
        | COOKIE_NOTICE * bool(_COOKIE_NOTICE_NAME.search(name))
        | HIDDEN * (name in _HIDING_CLASSES)
    )


@lru_cache(maxsize=1 << 15)
def _of_word(word: str) -> int:
    word = word.lower()
    telling = _TELLING if _TELLING_WORD.match(word) else 0
    if not _ANY_START.match(word) and not _ANY_PART.search(word):  # most words, and quick to tell
        return telling
    return telling + sum(bit for bit, pattern in _PATTERNS if pattern.search(word))


def of_other_attributes(attributes: dict[str, str | None]) -> int:
    """The hints of the attributes other than `class`."""
    hints = HIDDEN if "hidden" in attributes else 0
    if "popover" in attributes:
        hints |= OFFSCREEN
    if hints & HIDDEN and (attributes["hidden"] == "until-found" or attributes.get("role") == "region"):
        hints |= PANEL
    if names := attributes.get("id"):
        hints |= of_names(names[:MAX_NAME_LENGTH])
    if "is-email" in attributes or (names and names.startswith("cloak")):
        hints |= HIDDEN_ADDRESS
    if style := attributes.get("style"):
        hints |= _of_style(style[:500])
    if role := _ROLES.get(attributes.get("role") or ""):
        hints |= BITS[role]
    if name := attributes.get("itemprop"):
        # schema.org calls the replies in a thread comments.
        hints |= of_names(name[:MAX_NAME_LENGTH]) & ~BITS["comment"]
    if attributes.get("aria-hidden") == "true":
        hints |= BITS["unseen"]
    return hints


@lru_cache(maxsize=1 << 11)
def _of_style(style: str) -> int:
    style = "".join(style.lower().split())
    hints = BITS["dialog"] if "position:fixed" in style else 0
    return hints | HIDDEN * bool(_HIDDEN_STYLE.search(style)) | CONCEALED * bool(_CONCEALING_STYLE.search(style))
