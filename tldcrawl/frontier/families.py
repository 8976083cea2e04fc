"""URL families, and the first guess at what a link is worth. `lua/judge.lua` corrects the guess from evidence.

A family is the links that one piece of a site's software makes: every post's reply links, or every tag's page. Its
name comes from the link's address and from that of the page that the link is on.
"""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache

from xxhash import xxh32_intdigest

from tldcrawl import urls
from tldcrawl.records import Kind, Link


class Prior(IntEnum):
    """What a link looks like. It decides how soon its family is sampled, and how large the sample is."""

    VOUCHED = 0  # its text is a headline; or, with no family, it is a seed or a link from another site
    ORDINARY = 1
    NOFOLLOW = 2  # by its `rel`; or it may be a file, or has an action's word but does not name the page that it is on
    VIEW = 3  # the address of its own page and a little more, so perhaps another view of that page
    INDEX = 4  # a tag, a category, an author, a month, or a further page of a list
    NAMESPACE = 5  # as in a wiki's Special:Random
    ACTION = 6  # reply, share, log in, edit, history, print, embed, sort, or the feed of one page


# Every link is classified, and in Python 3.11 a member of an enum takes several times as long to look up as these.
_VOUCHED, _ORDINARY, _NOFOLLOW, _VIEW, _INDEX, _IN_NAMESPACE, _ACTION = Prior
_MAY_BE_ARTICLES = frozenset({_ORDINARY, _NOFOLLOW, _INDEX})  # as /history/the-old-harbour and /category/a-story are
_SITEMAP, _FEED = Kind.SITEMAP, Kind.FEED
_ACTIONS = frozenset(
    """
    addtocart add-to-cart add_to_wishlist backlink cart compare diff edit embed history info login log-in logout
    lostpassword lost-password mailto oldid orderby order_by posting print printable printview print-view quote
    redirect_to redlink register reply replytocom report returnto rev revisions share signin sign-in signup sort sortby
    sort_by sortorder subscribe trackback ucp wp-login
    """.split()  # noqa: SIM905
)
_ACTION_SCRIPT = re.compile(r"(new|page|show|view|w|wiki)?(diff|edit|history|print|reply)(page|post|thread|topic)?")
_INDEXES = frozenset("archive archives author cat category label page paged tag tags".split())  # noqa: SIM905
_VERB_NAMES = frozenset("act action cmd do format mode op task tmpl view".split())  # noqa: SIM905
_LANGUAGE_NAMES = frozenset({"hl", "lang", "langcode", "language", "lng", "locale"})
# Fields that many pages have in common: Joomla's component and menu item, a forum's board, and the like.
_SHARED_NAMES = (
    _VERB_NAMES | _INDEXES | _LANGUAGE_NAMES | {"board", "catid", "f", "itemid", "layout", "module", "option"}
)
_OWN, _ANY, _NUMBER = "~", "*", "0"
_DIGITS = re.compile(r"\d+")
_SEPARATOR = re.compile(r"[/?&=]|%2f")
_NAMESPACE = re.compile(r"((?:[^\W\d]|%(?!3a)\w\w){2,40}?)(?::|%3a)(?![_/]|%2f|%20|$)")
_WORD = re.compile(r"[a-z%][\w%]{0,19}(?:-[a-z%][\w%]{0,19})?(?:\.\w{2,5})?")
_MONTH = re.compile(r"/(?:19|20)\d\d(?:/\d\d?){0,2}/?")
_NUMBERED_POST = re.compile(r"/archives/(?!(?:19|20)\d\d/?$)\d+/?$")  # WordPress's numeric permalinks
_LANGUAGE_FOLDER = re.compile(r"[a-z]{2}(?:[-_][a-z]{2,4})?")
_HEADLINE_SLUG = re.compile(r"/[^/-]+(?:-[^/-]+){2,}/?$")
_HEADLINE_WORDS, _HEADLINE_LENGTH = 3, 15
_MOST_PARTS = 12


def classify(link: Link, source: str, is_stand_in: bool = False, may_be_file: bool = False) -> tuple[int, Prior]:
    """The family and the prior of a link on the page `source`.

    A stand-in is what a site answers to any address. Its relative links lead ever deeper, and are all one family.
    Nothing vouches for a link that may be a file, since files too are linked by their titles, and from other sites.
    """
    target, kind = link.target, link.kind
    if kind == _SITEMAP or (urls.site(target) != urls.site(source) and not may_be_file):
        return 0, _VOUCHED
    name, prior = family_of(target, source)
    if is_stand_in and source.endswith("/") and source.count("/") > 3 and target.startswith(source):
        name, prior = "below a stand-in", _VIEW
    elif kind == _FEED and prior >= _VIEW:
        name, prior = "the feed of one page", _ACTION
    elif may_be_file:
        name, prior = f"{name} file", max(prior, _NOFOLLOW)
    elif prior in _MAY_BE_ARTICLES and _is_headline(link.anchor):
        prior = _VOUCHED
    elif prior is _ORDINARY and link.nofollow:
        name, prior = f"{name} nofollow", _NOFOLLOW
    return _number(name, target), prior


def classify_address(url: str, may_be_file: bool = False) -> tuple[int, Prior]:
    """For a URL whose link is not at hand. It may have been a headline, so an ordinary address is vouched for."""
    if may_be_file:
        return classify(Link(url), urls.origin(url) + "/", may_be_file=True)
    name, prior = family_of(url, urls.origin(url) + "/")
    return _number(name, url), _VOUCHED if prior is _ORDINARY else prior


def _number(name: str, url: str) -> int:
    """A platform's blogs share a queue and their software, but what one holds says nothing of another."""
    return xxh32_intdigest((urls.site(url) + name if urls.domain(url) in urls.BLOG_PLATFORMS else name).encode())


def family_of(url: str, source: str) -> tuple[str, Prior]:
    """The family as text, such as `/0/0/~?replytocom`, and the prior that the address alone gives.

    `~` stands for the name of the page `source`, `0` for a number and `*` for any other name.
    """
    path, _, query = urls.path_and_query(url).lower().partition("?")
    own = _own_names(source)
    folders, prior = _path_parts(path, own, bool(query))
    if prior < _INDEX and _MONTH.fullmatch(path):
        prior = _INDEX
    elif prior is _INDEX and (_NUMBERED_POST.search(path) or _HEADLINE_SLUG.search(path)):
        prior = _ORDINARY
    elif prior is _ACTION and not names_its_source(url, source):
        prior = _NOFOLLOW
    elif prior is _VIEW and _is_translation(url, source):
        prior = _ORDINARY
    if not query:
        return "/" + "/".join(folders), prior
    fields, query_prior = _query_parts(query, own)
    if query_prior is _VIEW and _is_translation(url, source):
        query_prior = _ORDINARY
    return f"/{'/'.join(folders)}?{'&'.join(fields)}", max(prior, query_prior)


def names_its_source(url: str, source: str) -> bool:
    """Whether an address has the name of the page `source` in it, as another view of that page does."""
    return not _own_names(source).isdisjoint(_SEPARATOR.split(urls.path_and_query(url).lower()))


def _is_translation(url: str, source: str) -> bool:
    """Whether an address asks for another language than `source` does."""
    return not _languages(url) <= _languages(source)


def _languages(url: str) -> set[str]:
    path, _, query = urls.path_and_query(url).lower().partition("?")
    pairs = (pair.partition("=") for pair in query.split("&"))
    folders = filter(_LANGUAGE_FOLDER.fullmatch, path.split("/")[:-1])
    return {*folders, *(value for name, _, value in pairs if name in _LANGUAGE_NAMES)}


def _path_parts(path: str, own: frozenset[str], has_query: bool) -> tuple[list[str], Prior]:
    segments, prior = path.strip("/").split("/")[:_MOST_PARTS], _ORDINARY
    parts: list[str] = []
    last = len(segments) - 1
    for number, segment in enumerate(segments):
        stem, is_last = segment.partition(".")[0], number == last
        is_action = stem in _ACTIONS or (is_last and has_query and _ACTION_SCRIPT.fullmatch(stem))
        if is_action or (stem in _INDEXES and not is_last):
            parts.append(stem)
            prior = max(prior, _ACTION if is_action else _INDEX)
        elif (":" in segment or "%" in segment) and (namespace := _namespace(segment)):
            return [*parts, namespace], max(prior, _IN_NAMESPACE)
        elif segment in own:
            parts.append(_OWN)
        elif segment.isdigit():
            parts.append(_NUMBER)
        elif is_last and parts and parts[-1] == _OWN and _WORD.fullmatch(segment):
            return [*parts, _DIGITS.sub(_NUMBER, segment)], max(prior, _VIEW)
        elif number == 0 and (not is_last or (has_query and "." in segment)):  # a section
            parts.append(segment if segment.isalpha() else _DIGITS.sub(_NUMBER, segment))
        else:
            parts.append(segment and _ANY)
    is_view = parts[-1] == _OWN and (has_query or len(parts) > 1)
    return parts, max(prior, _VIEW) if is_view else prior


def _query_parts(query: str, own: frozenset[str]) -> tuple[list[str], Prior]:
    """An action's family is named by the action alone, whatever else is in the query."""
    fields: set[str] = set()
    actions: set[str] = set()
    prior = _ORDINARY
    for pair in query.split("&")[:_MOST_PARTS]:
        name, _, value = pair.partition("=")
        name = _DIGITS.sub(_NUMBER, name)
        if name in _ACTIONS:
            actions.add(name)
        elif (name in _VERB_NAMES or name in _LANGUAGE_NAMES) and _WORD.fullmatch(value):
            (actions if value in _ACTIONS else fields).add(f"{name}={_DIGITS.sub(_NUMBER, value)}")
        elif namespace := _namespace(value):
            fields.add(f"{name}={namespace}")
            prior = max(prior, _IN_NAMESPACE)
        elif value in own:
            fields.add(f"{name}={_OWN}")
            prior = max(prior, _VIEW)
        else:
            fields.add(name)
            prior = max(prior, _INDEX if name in _INDEXES else prior)
    return (sorted(actions), _ACTION) if actions else (sorted(fields), prior)


def _namespace(name: str) -> str:
    found = _NAMESPACE.match(name) if ":" in name or "%3a" in name else None
    return f"{found[1]}:" if found else ""


@lru_cache(maxsize=64)
def _own_names(source: str) -> frozenset[str]:
    """What sets a page apart from others of its kind: the last part of its path, or the values of its query."""
    path, _, query = urls.path_and_query(source).lower().partition("?")
    *folders, last = path.rstrip("/").split("/")
    if query and (not last or "." in last):
        pairs = (pair.partition("=") for pair in query.split("&"))
        return frozenset(value for name, _, value in pairs if value and name not in _SHARED_NAMES)
    is_page_number = last.isdigit() and (len(last) < 3 or folders[-1] in _INDEXES)
    return frozenset() if is_page_number else frozenset({last}) - {""}


def _is_headline(anchor: str) -> bool:
    return len(anchor) >= _HEADLINE_LENGTH and anchor.count(" ") >= _HEADLINE_WORDS - 1
