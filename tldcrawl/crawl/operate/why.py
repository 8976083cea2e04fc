"""`tldcrawl why`: what became of a URL, by the fetch log, the frontier, the rules and the links, in that order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tldcrawl import urls
from tldcrawl.crawl.config.typed_urls import typed_url
from tldcrawl.crawl.operate.fetched import Files, answers_in
from tldcrawl.crawl.operate.url_status import UrlStatus, Verdict
from tldcrawl.errors import UserError
from tldcrawl.folder.crawl_folder import CrawlFolder
from tldcrawl.folder.log import ALREADY_STORED
from tldcrawl.folder.manifest import read_manifest, require_crawl_folder
from tldcrawl.folder.takedowns import TAKEDOWNS_FILE, read_takedowns
from tldcrawl.folder.url_index import UrlIndex
from tldcrawl.progress import timestamp
from tldcrawl.records import Fetch, Refusal

if TYPE_CHECKING:
    from tldcrawl.crawl.operate.unfetched import Unfetched

_SHOWN_ATTEMPTS = 10
_MOST_HOPS = 12
_NO_FAILURES = frozenset({"", ALREADY_STORED, *Refusal})


def url_statuses(folder: Path, typed: str) -> list[UrlStatus]:
    """Of a URL, and of each that it redirects to. Without a scheme, it is the form that the crawl knows."""
    [chain] = url_statuses_of_many(folder, [asked_url(typed)])
    return chain


def url_statuses_of_many(folder: Path, many: Iterable[str]) -> Iterator[list[UrlStatus]]:
    """The same for each of some canonical URLs, of which a `BareSeed` was given without a scheme."""
    require_crawl_folder(folder)
    read_manifest(folder)  # refuses a newer format
    with ExitStack() as stack:
        yield from map(_Inquiry(folder, stack).chain, many)


def asked_url(typed: str) -> str:
    """As `typed_url`, but a UserError for what is no URL."""
    if url := typed_url(typed):
        return url
    raise UserError(f"{typed[:200]!r} is not an http or https URL. Give one such as https://kvf.fo/sjon.")


class _Inquiry:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._stack, self._takedowns = stack, read_takedowns(folder)
        self._files = Files(CrawlFolder(stack.enter_context(UrlIndex(folder))), self._takedowns)

    @cached_property
    def _unfetched(self) -> Unfetched:
        """Importing Redis's client and loading a stopped frontier take far longer than reading the log."""
        from tldcrawl.crawl.operate.unfetched import Unfetched

        return Unfetched(self._files, self._stack)

    def chain(self, asked: str) -> list[UrlStatus]:
        url, attempts = str(asked), self._files.attempts(asked)
        if isinstance(asked, urls.BareSeed) and not answers_in(attempts):
            secure = url.replace("http", "https", 1)
            tries = self._files.attempts(secure)
            if answers_in(tries) or (not self._unfetched.knows(url) and self._unfetched.knows(secure)):
                url, attempts = secure, tries
        chain = {url: self._url_status(url, attempts)}
        while (url := chain[url].redirect) and url not in chain and len(chain) < _MOST_HOPS:
            chain[url] = self._url_status(url, self._files.attempts(url))
        return list(chain.values())

    def _url_status(self, url: str, attempts: list[Fetch]) -> UrlStatus:
        if self._takedowns.covers(url):
            summary = f"Forgotten: `tldcrawl forget` took it down, and {TAKEDOWNS_FILE} keeps it out."
            return UrlStatus(url, Verdict.FORGOTTEN, summary)
        if found := self._files.answered(url, attempts):
            doubts = []
        else:
            found = self._unfetched.url_status(url, attempts)
            attempts, doubts = found.attempts, [] if found.warc else self._unfetched.doubts
        failures = [fetch for fetch in attempts if fetch.reason not in _NO_FAILURES][-_SHOWN_ATTEMPTS:]
        history = [f"Tried at {timestamp(fetch.started)}: {fetch.reason}." for fetch in failures]
        return replace(found, details=[*found.details, *history, *doubts], attempts=attempts)
