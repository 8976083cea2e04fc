"""Which URLs a crawl may fetch."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote

from tldcrawl import urls
from tldcrawl.crawl.config.abroad import reason_never_tried
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.config.url_patterns import UrlPatterns
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.records import SERVING_PAGES, SITE_RULES, Kind, Refusal
from tldcrawl.text.documents.addresses import DOWNLOAD_WORDS, names_a_document

OUT_OF_SCOPE = "out of scope"
EXCLUDED = "excluded by pattern"
FILE_TYPE, EXCLUDED_WORD = "file type", "excluded word"
_NAMED_BY_SITE = frozenset({Kind.SITEMAP, Kind.BULK, Kind.LICENSE})  # whatever their paths look like
_EXTENSION = re.compile(r"\.(\w+)(?:;[^/]*)?$")
# Pages too have these skipped words and extensions: Drupal's /image/tid/3, Joomla's /download/category/4-reports,
# Blogger's /search/label/x, a tag such as /tags/node.js, and MediaWiki's /wiki/ZIP.zip. Such links are sampled.
_FOLDERS_OF_PAGES = frozenset({"files", "image", "pics", "redir", "upload"})
_VERBS = frozenset({"download", "search"})
_ENDS_NAMES = frozenset({"ai", "css", "js"})
_TITLE = re.compile(r"/(?:wiki|index\.php|tags?|tagged|label)/[^/]+$")
_NUMBERED_VERB = re.compile(rf"/(?:{'|'.join(_VERBS)})(?:/\d+)+/?$")
_PAGE_NUMBER = re.compile(r"(?:paged?|start|limitstart|offset)=\d+")
# In spite of a word, an address without a query is a page's if it ends in HTML, a headline, or a named folder.
_NAMES_PAGE = re.compile(r"^[^?]*(?:\.[sx]?html?|/[^/.?-]+(?:-[^/.?-]+){2,}|/(?!\d+/)[^/.?]+/)$")


def parse_suffixes(text: str) -> tuple[str, ...]:
    """`fo`, `.FO`, `ac.id`, `рф`, or several of them, as they are in URLs."""
    typed = re.findall(r"[^\s,;]+", text)
    if not typed:
        raise UserError("say which domain to crawl, as in: scrapy crawl tld -a tld=fo")
    return tuple(sorted({_suffix(name) for name in typed}))


def _suffix(typed: str) -> str:
    name = urls.ascii_host(typed.strip("*.")) or ""
    top = name.rpartition(".")[2]
    # A few, such as .za, are on the public suffix list only through the suffixes under them.
    if not name or not (urls.public_suffix(name) or urls.public_suffix(f"co.{top}")):
        raise UserError(f"{typed!r} is not a top-level domain. Give one such as fo or ke, or a suffix such as ac.id.")
    return name


class Scope:
    """The hosts under some suffixes and other chosen hosts, less the takedowns, with the rules on paths.

    Under `--abroad` it has foreign hosts too. The frontier decides which of those are fetched, by their trials.
    """

    def __init__(
        self,
        suffixes: Iterable[str],
        options: Options,
        hosts: frozenset[str] = frozenset(),
        takedowns: Takedowns | None = None,
    ) -> None:
        self.suffixes, self.hosts, self.takedowns = tuple(suffixes), hosts, takedowns or Takedowns()
        self.patterns, self.is_abroad = UrlPatterns(), options.abroad
        self._endings = tuple(f".{suffix}" for suffix in self.suffixes)
        self._extensions = {extension.lower().lstrip(".") for extension in options.skip_extensions}
        skipped = [word for word in options.skip_words if not (options.documents and word.lower() in DOWNLOAD_WORDS)]
        words = "|".join(map(re.escape, skipped)) or "(?!)"
        self._any_word = re.compile(rf"[/?&;](?:{words.lower()})")
        # A word excludes as a whole folder, as a file's name before its extension, or as the name of a query's field.
        self._path_word = re.compile(rf"/({words})(?=/|(?:\.\w+)?(?:;[^/]*)?$)", re.IGNORECASE)
        self._query_word = re.compile(rf"(?:^|[&;])({words})(?:[=&;\[]|$)", re.IGNORECASE)
        self._wants_documents = options.documents

    def address(self, url: str) -> str:
        """The URL under which a link is queued."""
        return urls.at_blogspot_com(url) if self.is_abroad else url

    def covers(self, url: str) -> bool:
        return not self._host_refusal(url)

    def _host_refusal(self, url: str) -> str:
        if self.is_home(url):
            return ""
        if not self.is_abroad or not urls.public_suffix(name := urls.host(url)):
            return OUT_OF_SCOPE
        return reason_never_tried(name)

    def is_home(self, url: str) -> bool:
        """Whether it is under the suffixes or the chosen hosts."""
        name = urls.host(url).rstrip(".")
        if name.endswith(self._endings) or name in self.suffixes:
            return True
        while self.hosts and name:
            if name in self.hosts:
                return True
            name = name.partition(".")[2]
        return False

    def seed_refusal(self, url: str, is_anywhere: bool = False) -> str:
        """Why a URL may not even be a seed, or the empty string."""
        if not is_anywhere and (reason := self._host_refusal(url)):
            return reason
        if "@" in url and "@" in url.split("/", 3)[2]:
            return "has a user name"
        return Refusal.FORGOTTEN if self.takedowns and self.takedowns.covers(url) else ""

    def is_excluded(self, url: str, kind: Kind = Kind.PAGE) -> bool:
        """By the curator's patterns. Sitemaps and feeds lead to included pages, so they need not be included."""
        if not self.patterns or kind in SITE_RULES or kind in SERVING_PAGES:
            return False
        return self.patterns.excludes(url) or (kind == Kind.PAGE and not self.patterns.includes(url))

    def refusal(self, url: str, kind: Kind = Kind.PAGE, is_seed: bool = False) -> str:
        """Why a link is not followed, or the empty string. `is_seed` is for where a seed redirects to."""
        if kind in SERVING_PAGES:
            return self.seed_refusal(url, is_anywhere=True)
        if reason := self.seed_refusal(url) or (EXCLUDED if not is_seed and self.is_excluded(url, kind) else ""):
            return reason
        if kind in _NAMED_BY_SITE or (self._wants_documents and names_a_document(url)):
            return ""
        rest = _readable(url)
        if "." in rest and (extension := self._skipped_extension(rest)):
            may_be_name = extension in _ENDS_NAMES or _TITLE.search(rest.partition("?")[0])
            if not may_be_name:
                return FILE_TYPE
        return EXCLUDED_WORD if self._any_word.search(rest) and self.excluded_word(url) else ""

    def may_be_file(self, url: str) -> bool:
        """Whether a URL that is not refused has a skipped extension or word. Only samples can tell what it is."""
        if self._wants_documents and names_a_document(url):
            return False
        rest = _readable(url)
        if "." in rest and self._skipped_extension(rest):
            return True
        return bool(self._any_word.search(rest) and self._skipped_words(rest) and not _NAMES_PAGE.search(rest))

    def excluded_word(self, url: str) -> str:
        """The word for which `refusal` refuses a URL."""
        rest = _readable(url)
        return next((word for word in self._skipped_words(rest) if _excludes(word, rest)), "")

    def _skipped_extension(self, rest: str) -> str:
        found = _EXTENSION.search(rest.partition("?")[0])
        return found[1] if found and found[1] in self._extensions else ""

    def _skipped_words(self, rest: str) -> list[str]:
        path, _, query = rest.partition("?")
        return list(dict.fromkeys([*self._path_word.findall(path), *self._query_word.findall(query)]))


def _readable(url: str) -> str:
    """The path and the query, decoded and in lower case."""
    rest = urls.path_and_query(url)
    return (unquote(rest) if "%" in rest else rest).lower()


def _excludes(word: str, rest: str) -> bool:
    """A word of the user's own always does. `download` and `search` do where they are given a number or a query."""
    if word not in _VERBS:
        return word not in _FOLDERS_OF_PAGES
    path, _, query = rest.partition("?")
    is_asked = bool(query) and not _PAGE_NUMBER.fullmatch(query) and f"&{word}=&" not in f"&{query}&"
    return is_asked or bool(_NUMBERED_VERB.search(path))
