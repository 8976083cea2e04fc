"""Which URLs a crawl may fetch."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote

from tldcrawl import urls
from tldcrawl.crawl.config.options import Options
from tldcrawl.errors import UserError
from tldcrawl.frontier.entries import Kind

OUT_OF_SCOPE = "out of scope"
_DOCUMENT = re.compile(r"\.(?:pdf|txt)(?:$|[?&;])", re.IGNORECASE)
_EXTENSION = re.compile(r"\.(\w+)(?:;[^/]*)?$")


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
    """The hosts under some suffixes, other chosen hosts with their subdomains, and the rules on paths."""

    def __init__(self, suffixes: Iterable[str], options: Options, hosts: frozenset[str] = frozenset()) -> None:
        self.suffixes, self.hosts = tuple(suffixes), hosts
        self._endings = tuple(f".{suffix}" for suffix in self.suffixes)
        self._extensions = {extension.lower().lstrip(".") for extension in options.skip_extensions}
        words = "|".join(map(re.escape, options.skip_words)) or "(?!)"
        self._any_word = re.compile(words.lower())
        self._whole_word = re.compile(rf"(?<![^\W\d_])(?:{words})(?![^\W\d_])", re.IGNORECASE)
        self._wants_documents = options.documents

    def covers(self, url: str) -> bool:
        name = urls.host(url).rstrip(".")
        if f".{name}".endswith(self._endings):
            return True
        while self.hosts and name:
            if name in self.hosts:
                return True
            name = name.partition(".")[2]
        return False

    def seed_refusal(self, url: str) -> str:
        """Why a URL may not even be a seed, or the empty string."""
        if not self.covers(url):
            return OUT_OF_SCOPE
        return "has a user name" if "@" in url and "@" in url.split("/", 3)[2] else ""

    def refusal(self, url: str, kind: Kind = Kind.PAGE) -> str:
        """Why a link is not followed, or the empty string."""
        if (reason := self.seed_refusal(url)) or kind == Kind.SITEMAP:
            return reason
        rest = urls.path_and_query(url)
        if self._wants_documents and _DOCUMENT.search(rest):
            return ""
        rest = (unquote(rest) if "%" in rest else rest).lower()
        if (match := _EXTENSION.search(rest.partition("?")[0])) and match[1] in self._extensions:
            return "file type"
        return "excluded word" if self._any_word.search(rest) and self._whole_word.search(rest) else ""

    def excluded_word(self, url: str) -> str:
        """The word for which `refusal` refuses a URL."""
        match = self._whole_word.search(unquote(urls.path_and_query(url)).lower())
        return match[0] if match else ""
