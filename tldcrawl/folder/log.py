"""The fetch log: a line for each attempt at a URL."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import MISSING, dataclass, fields
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson

from tldcrawl.folder.layout import all_files, part_lines
from tldcrawl.folder.url_index import UrlIndex
from tldcrawl.records import SITE_RULES, UNDETERMINED, Change, Fetch, Kind, Outcome, Refusal, WarcPlace
from tldcrawl.warc.gzip_members import whole_members
from tldcrawl.warc.open_files import finished_path, open_part_file

MIN_NEW_CHARACTERS = 40  # with fewer, a page gave nothing
ALREADY_STORED = "already stored"  # in the log: why a requisite or a resource took no request
NOT_STORED = "not stored"  # why a page could not be rendered
RENDERING_IS_OFF = "rendering is off"
WITHDRAWN = "withdrawn"  # the request was given up through no fault of the site's, and is sent again
_UNFOLLOWED = frozenset({Refusal.TOO_DEEP, Refusal.TOO_MANY_REDIRECTS, Refusal.STAND_IN})
_REFUSED = frozenset({*Refusal, NOT_STORED, RENDERING_IS_OFF}) - _UNFOLLOWED
_FINAL_REASONS = frozenset({*Refusal, ALREADY_STORED, NOT_STORED})
_PURCHASES = {
    "sitemap": "sitemaps",
    "feed": "feeds",
    "bulk": "posts in bulk",
    Kind.REQUISITE: "requisites",
    Kind.RESOURCE: "scripts and data",
}
_COLUMNS = frozenset(column.name for column in fields(Fetch))
_DEFAULTS = {column.name: column.default for column in fields(Fetch) if column.default is not MISSING} | {"version": 1}
_IN_ORDER = itemgetter(*(column.name for column in fields(Fetch)))  # twenty arguments by name take twice as long


def fetch_line(fetch: Fetch) -> bytes:
    return orjson.dumps(fetch, option=orjson.OPT_APPEND_NEWLINE)


def parse_fetch(line: bytes) -> Fetch:
    row: dict[str, Any] = orjson.loads(line)
    if not row.keys() >= _COLUMNS:
        row = _DEFAULTS | row
    row["outcome"] = Outcome(row["outcome"])
    row["warc"] = WarcPlace(**row["warc"]) if row.get("warc") else None
    return Fetch(*_IN_ORDER(row))


def counts_of(fetch: Fetch) -> dict[str, int]:
    """What a line of the log adds to the counters that `status` shows."""
    counts = {} if fetch.outcome == Outcome.UNSENT else {"requests": 1, "bytes": fetch.size_bytes}
    if fetch.reason in _UNFOLLOWED:
        counts[f"unfollowed:{fetch.reason}"] = 1
    elif fetch.reason in _REFUSED:
        counts[f"refused:{fetch.reason}"] = int(fetch.kind not in SITE_RULES)
    elif fetch.reason and fetch.reason not in (ALREADY_STORED, WITHDRAWN):
        counts[f"error:{fetch.reason}"] = 1
    elif not fetch.reason and fetch.outcome != Outcome.UNSENT:
        counts |= {"site rules": 1} if fetch.kind in SITE_RULES else {"fetched": 1, f"status:{fetch.status}": 1}
    if fetch.warc and is_need_met(fetch):
        counts[f"needs:{fetch.kind}"] = 1
    if fetch.document and not fetch.reason:
        language = fetch.language or UNDETERMINED
        counts |= {"documents": 1, f"language:{language}": 1, "new_characters": fetch.new_characters}
        counts |= dict.fromkeys(("new_words", f"words:{language}"), fetch.new_words)
    if fetch.change and fetch.kind in (Kind.PAGE, Kind.RENDER):
        counts[f"change:{fetch.change}"] = 1
    return counts | request_counts(fetch)


def request_counts(fetch: Fetch) -> dict[str, int]:
    """What a request bought, as a counter for `status`. Pages that needed no request are counted as saved."""
    if fetch.outcome == Outcome.UNSENT:
        is_saved = fetch.is_answer and fetch.kind == Kind.PAGE
        return {f"saved:{'unchanged' if fetch.status == 304 else 'in bulk'}": 1} if is_saved else {}
    if fetch.kind in SITE_RULES:
        bought = "site rules"
    elif fetch.reason == Refusal.FORGOTTEN:
        bought = "forgotten"
    elif not fetch.is_answer or fetch.status >= 400:
        bought = "errors"
    elif fetch.status == 304 or fetch.change == Change.UNCHANGED:
        bought = "unchanged pages" if fetch.kind == Kind.PAGE else _PURCHASES.get(fetch.kind, "other files")
    elif fetch.status >= 300:
        bought = "redirects"
    elif fetch.document:
        bought = "new text" if fetch.new_characters >= MIN_NEW_CHARACTERS else "no new text"
    elif fetch.language:  # its document is logged when it has been rendered
        bought = "pages to render"
    else:
        bought = _PURCHASES.get(fetch.kind, "other files")
    return {f"bought:{bought}": 1}


def is_need_met(fetch: Fetch) -> bool:
    """Whether a line of the log is the last that a requisite, a resource or a page to be rendered needs."""
    if fetch.kind not in (Kind.REQUISITE, Kind.RENDER, Kind.RESOURCE):
        return False
    return fetch.reason in _FINAL_REASONS if fetch.reason else fetch.warc is not None


def read_fetches(folder: Path, containing: str = "") -> Iterator[Fetch]:
    """File by file, open ones too, so not in order of time. `containing` skips lines without that text, quickly."""
    return map(parse_fetch, part_lines(folder, "log", include_open=True, containing=orjson.dumps(containing)[1:-1]))


def find_fetches(index: UrlIndex, key: str, is_wanted: Callable[[str], bool]) -> list[Fetch]:
    """Those under a URL or a domain whose URL is wanted, in order of time. `verify` reports the unreadable lines."""
    found = []
    for line in index.lines("log", key):
        try:
            if is_wanted((fetch := parse_fetch(line)).url):
                found.append(fetch)
        except (ValueError, LookupError, TypeError, AttributeError):
            continue
    return sorted(found, key=lambda fetch: fetch.started)


@dataclass(slots=True)
class _Position:
    inode: int = 0
    offset: int = 0  # of the next member to read
    lines: int = 0  # before that member
    skip: int = 0  # lines after its start that were already given
    finished: bool = False


class LogTail:
    """A cursor in the log of a crawl that may be running. It starts at the beginning."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._positions: dict[Path, _Position] = {}

    def read(self) -> Iterator[Fetch]:
        """The fetches that no earlier call gave. The caller may stop early and go on with the next call."""
        for path in all_files(self._folder, "log"):
            position = self._positions.setdefault(finished_path(path), _Position())
            if not position.finished:
                yield from self._read_file(path, position)

    @staticmethod
    def _read_file(path: Path, position: _Position) -> Iterator[Fetch]:
        if not (stream := open_part_file(path)):
            return
        with stream:
            # `forget` replaces a file by one with the same number of lines at other offsets.
            inode = os.fstat(stream.fileno()).st_ino
            if inode != position.inode:
                position.skip += position.lines
                position.inode, position.offset, position.lines = inode, 0, 0
            for member in whole_members(stream, position.offset):
                lines = member.data.splitlines()
                for line in lines[position.skip :]:
                    position.skip += 1
                    yield parse_fetch(line)
                position.offset = member.end
                position.lines += len(lines)
                position.skip -= len(lines)
        position.finished = path == finished_path(path)
