"""Files that a crawl without DOCUMENTS has sampled or set aside, and that are worth a request once it has DOCUMENTS."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tldcrawl.crawl.audit import stored_capture
from tldcrawl.crawl.config.scope import Scope
from tldcrawl.crawl.config.session import Session
from tldcrawl.folder.log import read_fetches
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.entries import Entry
from tldcrawl.frontier.leases import Addition
from tldcrawl.frontier.queue import add
from tldcrawl.frontier.status import Aside
from tldcrawl.progress import tracked
from tldcrawl.records import Fetch, Kind
from tldcrawl.text.page import is_file


def queue_unread_files(session: Session) -> None:
    """The audit brings in the files that were refused. These were not, so it takes them for settled."""
    entries = (*_fetched_unread(session), *_set_aside(session))
    add(session.connection, (Addition(entry, even_if_seen=True) for entry in entries))


def _fetched_unread(session: Session) -> Iterator[Entry]:
    latest: dict[str, Fetch] = {}
    for fetch in tracked(read_fetches(session.folder), "Log lines searched for unread files"):
        if fetch.document:
            latest.pop(fetch.url, None)
        elif fetch.kind == Kind.PAGE and fetch.status == 200:
            latest[fetch.url] = fetch
    for url, fetch in latest.items():
        if (
            not session.scope.seed_refusal(url)
            and (capture := stored_capture(session.folder, fetch))
            and is_file(capture)
        ):
            yield Entry(url, priority=0, depth=fetch.depth)


def _set_aside(session: Session) -> Iterator[Entry]:
    control, now = Control(session.connection), session.scope
    before = Scope(now.suffixes, replace(session.options, documents=False))
    for domain in control.names_aside(Aside.REDUNDANT):
        for url in control.urls_aside(Aside.REDUNDANT, domain):
            if before.may_be_file(url) and not now.may_be_file(url):
                yield Entry(url, priority=0, depth=1)
