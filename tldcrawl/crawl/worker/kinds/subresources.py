"""Subresources: a page's requisites, and the scripts and data that the browser asks for. Each is fetched once, but
an application's news is in the latter, so a round of `update` asks for those again."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from tldcrawl.crawl.config.session import Session
from tldcrawl.crawl.worker.kinds.contract import Result
from tldcrawl.crawl.worker.kinds.page import Download
from tldcrawl.fetch.errors import Fault, FetchError
from tldcrawl.folder.log import ALREADY_STORED
from tldcrawl.folder.stored import StoredResponses
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.leases import Answered, Blame, Failed, Passed
from tldcrawl.http.messages import Head
from tldcrawl.http.responses import max_age_seconds, redirect_target
from tldcrawl.records import Capture, Kind

_MAX_ATTEMPTS = 5  # as in lua/entries.lua


class Subresource(Download):
    """A file that some page needs. No request is sent for one that the folder holds already."""

    def prepare(self) -> dict[str, str]:
        headers, accept = super().prepare(), self.entry.accept
        with suppress(OSError):
            stored = current_response(self.session, self.entry.url) if self.session.options.keeps_index else None
            # A page is cut sooner than a requisite, and where a page's redirect leads is not fetched as one.
            if stored and not redirect_target(stored) and not stored.truncated:
                raise FetchError(Fault.REFUSED, ALREADY_STORED)
        return headers | {"Accept": accept if accept and accept.isprintable() else "*/*"}

    def body_limit(self, head: Head) -> int:
        return self.session.options.max_requisite_bytes


def current_response(session: Session, url: str) -> Capture | None:
    """The stored one, unless it is from before this round of `update` and its `max-age` had run out by then."""
    capture = session.stored.response(url)
    if not capture or not session.round:
        return capture
    expires = datetime.fromisoformat(capture.date).timestamp() + max_age_seconds(capture)
    return capture if expires >= session.round.round.began_at else None


def index_responses(index: StoredResponses, finished: Iterable[tuple[Entry, Result]]) -> None:
    """Tells the folder's workers which responses it has, of any kind, and which will not come.

    Their records must be on disk.
    """
    items, absent = [], []
    for entry, result in finished:
        if isinstance(result.ending, Answered) and entry.kind != Kind.RENDER:
            items.append(result.stored[0].item)
        elif entry.kind == Kind.RESOURCE and _is_given_up(entry, result):
            absent.append(entry.url)
    index.add((item.capture for item in items), (item.capture for item in items if not item.is_revisit), absent)


def _is_given_up(entry: Entry, result: Result) -> bool:
    if isinstance(result.ending, Failed):
        return entry.attempts + 1 >= _MAX_ATTEMPTS or result.ending.blame == Blame.PAGE_FOR_GOOD
    return result.ending == Passed.SKIPPED and result.reason != ALREADY_STORED
