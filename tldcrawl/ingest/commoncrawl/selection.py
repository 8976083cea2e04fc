"""Choosing what to download from the index lines of several crawls.

The lines come merged in the order of their SURT keys, so a site's lines are together, and so are a URL's. Memory holds
only those of one key.
"""

from __future__ import annotations

import sqlite3
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby, takewhile
from pathlib import Path
from typing import IO, NamedTuple

import orjson

from tldcrawl import urls
from tldcrawl.folder.layout import common_crawl_warcs
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.http.robots import MAX_ROBOTS_REDIRECTS
from tldcrawl.ingest.commoncrawl.index import Sites
from tldcrawl.ingest.commoncrawl.labels import languages_in
from tldcrawl.text.documents.formats import FORMATS
from tldcrawl.warc import cdxj

MAX_RECORD_BYTES = 16 << 20  # Common Crawl cuts a body at 5 MiB
_MOST_TRIED = 3  # captures of one URL
_SPOOL_BYTES = 8 << 20
_HTML = ("text/html", "application/xhtml+xml")
_NEVER_HTML = ("image/", "audio/", "video/", "application/pdf", "application/zip")
_DOCUMENTS = frozenset(one.media_type for one in FORMATS)
_REDIRECTS = (301, 302, 303, 307, 308)
_GONE = (404, 410)
_RULES_FOLDER = "/robotstxt/"  # has the captures of robots.txt, and of where it redirected to
_MAY_EXIST = (304, 403, 429)  # a revisit, which has no body, or a refusal that was meant for Common Crawl's crawler


class Role(StrEnum):
    """What a URL is wanted as."""

    PAGE = "page"
    REDIRECT = "redirect"
    ROBOTS = "robots.txt"
    LEAD = "lead"  # nothing to download: the live crawl is to ask for it
    DOCUMENT = "document"  # the same for a PDF or office file, which only a crawl with `--documents` asks for


_Place = tuple[str, int, int]  # a file's path at the service, an offset and a length


class Wanted(NamedTuple):
    """A row of the plan: a URL, and where its captures are. Each but the first is for when those before are damaged."""

    role: Role
    url: str
    places: list[_Place]


class _Line(NamedTuple):
    time: bytes  # YYYYMMDDhhmmss
    status: int
    digest: str
    place: _Place
    is_page: bool
    is_whole: bool
    label: str
    is_document: bool
    redirect: str  # as the server gave it; older indexes leave it out


class Held:
    """The newest captures that a folder has from Common Crawl. They are read into `database`, a scratch file."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript("""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
            CREATE TABLE held (url, is_redirect, time, digest, PRIMARY KEY (url, is_redirect)) WITHOUT ROWID
        """)
        insert = """
            INSERT INTO held VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET time = excluded.time, digest = excluded.digest WHERE excluded.time > time
        """
        self._is_empty = database.executemany(insert, self._rows(folder)).rowcount <= 0

    @staticmethod
    def _rows(folder: Path) -> Iterator[tuple[str | None, bool, bytes, str]]:
        for line in (line for path in common_crawl_warcs(folder) for line in cdxj.index_lines(path)):
            with suppress(ValueError, LookupError):  # `verify` reports a damaged index
                row = cdxj.parse_line(line)
                if url := urls.canonical(row["url"]):
                    yield url, int(row["status"]) in _REDIRECTS, line.split(b" ", 2)[1], row["digest"]

    def newest(self, url: str, role: Role) -> tuple[bytes, str] | None:
        """Its time and its digest."""
        if self._is_empty:
            return None
        query = "SELECT time, digest FROM held WHERE url = ? AND is_redirect = ?"
        found: tuple[bytes, str] | None = self._database.execute(query, (url, role is Role.REDIRECT)).fetchone()
        return found


class RuleLines:
    """The index lines of robots.txt files and of their redirects' targets, which may be anywhere in the index.

    They are read into `database`, a scratch file, in a pass of their own.
    """

    def __init__(self, lines: Iterable[bytes], database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript("""
            CREATE TABLE rules (url, time, host, line, PRIMARY KEY (url, time)) WITHOUT ROWID;
            CREATE INDEX by_host ON rules (host);
            CREATE TABLE planned (role, url, PRIMARY KEY (role, url)) WITHOUT ROWID
        """)
        database.executemany("INSERT OR IGNORE INTO rules VALUES (?, ?, ?, ?)", self._rows(lines))

    @staticmethod
    def _rows(lines: Iterable[bytes]) -> Iterator[tuple[str, bytes, str, bytes]]:
        folder = _RULES_FOLDER.encode()
        for line in (line for line in lines if folder in line):
            with suppress(ValueError, LookupError, TypeError, AttributeError):  # the selection counts it
                url, capture = _parse(line)
                is_answer = capture.status in (200, *_REDIRECTS, *_GONE) and _RULES_FOLDER in capture.place[0]
                if url and is_answer and (not capture.is_page or ".txt" in url):
                    yield url, capture.time, urls.host(url), line

    def way_from(self, url: str) -> list[tuple[str, list[_Line]]]:
        """The URLs from a robots.txt that redirects to its rules, each with its captures, newest first.

        It is empty if the rules are not in the index, or are the same host's robots.txt, which is taken anyway.
        """
        way: list[tuple[str, list[_Line]]] = []
        host = urls.host(url)
        while len(way) <= MAX_ROBOTS_REDIRECTS and (captures := self._captures(url)):
            way.append((url, captures))
            if captures[0].status not in _REDIRECTS:
                return [] if captures[0].status in _GONE or (_is_robots(url) and urls.host(url) == host) else way
            if not captures[0].redirect:  # only the record says where to, so the host's other files are taken too
                rows = self._database.execute("SELECT DISTINCT url FROM rules WHERE host = ?", (urls.host(url),))
                others = [(other, self._captures(other)) for (other,) in rows.fetchall() if not _is_robots(other)]
                return way + sorted(others, key=lambda other: other[1][0].status not in _REDIRECTS)
            url = urls.canonical(captures[0].redirect, url) or ""
        return []

    def is_new_to_plan(self, wanted: Wanted) -> bool:
        """True once for each, since several sites may share a file."""
        insert = "INSERT OR IGNORE INTO planned VALUES (?, ?)"
        return self._database.execute(insert, (str(wanted.role), wanted.url)).rowcount > 0

    def _captures(self, url: str) -> list[_Line]:
        rows = self._database.execute("SELECT line FROM rules WHERE url = ? ORDER BY time DESC", (url,))
        return [_parse(line)[1] for (line,) in rows]


@dataclass
class Tally:
    """What a plan comes to."""

    wanted: Counter[str] = field(default_factory=Counter)  # URLs, by role
    size_bytes: int = 0
    held_pages: int = 0  # that the folder has already
    other_pages: int = 0  # in other languages

    @property
    def requests(self) -> int:
        return self.wanted.total() - self.wanted[Role.LEAD] - self.wanted[Role.DOCUMENT]

    def add(self, other: Tally) -> None:
        self.wanted.update(other.wanted)
        self.size_bytes += other.size_bytes
        self.held_pages += other.held_pages
        self.other_pages += other.other_pages


@dataclass
class _Site:
    """One host's part of the plan, which waits in `spool` until all its lines have shown whether the host is wanted."""

    spool: IO[bytes]
    tally: Tally = field(default_factory=Tally)
    rules: list[Wanted] = field(default_factory=list)
    redirected_rules: list[str] = field(default_factory=list)  # the URLs of robots.txt files
    hosts: set[str] = field(default_factory=set)  # of its pages: with `www.` or without
    newest: tuple[bytes, str] = (b"", "")  # the time and the URL of its newest line
    pages: int = 0
    has_wanted_label: bool = False


@dataclass
class Selection:
    """Writes the plan of a download. With `languages`, it takes the pages that have one of them in their label.

    A page with no label is taken too, unless its site has labelled pages and none of those is wanted.
    """

    sites: Sites
    languages: frozenset[str]
    takedowns: Takedowns
    held: Held
    rule_lines: RuleLines
    skipped: Counter[str]

    def write_plan(self, lines: Iterable[bytes], plan: IO[bytes], scratch: Path) -> Tally:
        total = Tally()
        for name, its_lines in groupby(lines, lambda line: line.partition(b")")[0]):
            if self.sites.covers_key(name):
                with tempfile.SpooledTemporaryFile(_SPOOL_BYTES, dir=str(scratch)) as spool:
                    site = _Site(spool)
                    for _, same_key in groupby(its_lines, lambda line: line.partition(b" ")[0]):
                        for url, captures in self._by_url(same_key).items():
                            self._choose(url, sorted(captures, reverse=True), site)
                    self._finish(site, plan, total)
        return total

    def _by_url(self, lines: Iterable[bytes]) -> dict[str, list[_Line]]:
        """One key stands for several URLs: with and without TLS, `www.`, capitals or a last slash."""
        found = defaultdict(list)
        for line in lines:
            try:
                url, capture = _parse(line)
            except (ValueError, LookupError, TypeError, AttributeError):
                self.skipped["unreadable line of the index"] += 1
                continue
            if url and self.sites.covers(url) and not (self.takedowns and self.takedowns.covers(url)):
                found[url].append(capture)
        return found

    def _choose(self, url: str, captures: list[_Line], site: _Site) -> None:
        """The captures come newest first. A page that has since gone or moved is still taken."""
        site.newest = max(site.newest, (captures[0].time, url))
        if _is_robots(url):
            if any(one.status in _REDIRECTS for one in captures):
                site.redirected_rules.append(url)
            answers = [one for one in captures if one.status == 200 or one.status in _GONE]
            if not self.held.newest(url, Role.ROBOTS):  # that there is no file matters only in the place of one
                answers = list(takewhile(lambda one: one.status == 200, answers))
            site.rules += filter(None, [self._wanted(Role.ROBOTS, url, answers)])
            return
        # Where a robots.txt redirected to is filed with it, and was fetched with no regard to that site's rules.
        if not (captures := [one for one in captures if _RULES_FOLDER not in one.place[0]]):
            return
        if pages := [one for one in captures if one.is_page]:
            self._choose_page(url, sorted(pages, key=lambda one: not one.is_whole), site)
        if captures[0].status in _REDIRECTS:
            _put(self._wanted(Role.REDIRECT, url, captures[:1]), site.spool, site.tally)
        elif not pages and captures[0].status not in _GONE and any(one.is_document for one in captures):
            _put(Wanted(Role.DOCUMENT, url, []), site.spool, site.tally)
        elif not pages and (captures[0].status in _MAY_EXIST or captures[0].status >= 500):
            _put(Wanted(Role.LEAD, url, []), site.spool, site.tally)

    def _choose_page(self, url: str, pages: list[_Line], site: _Site) -> None:
        if self.languages and (labels := [one.label for one in pages if one.label]):
            if all(self.languages.isdisjoint(languages_in(label)) for label in labels):
                site.tally.other_pages += 1
                return
            site.has_wanted_label = True
        site.pages += 1
        site.hosts.add(urls.host(url))
        wanted = self._wanted(Role.PAGE, url, pages)
        site.tally.held_pages += not wanted
        _put(wanted, site.spool, site.tally)

    def _wanted(self, role: Role, url: str, captures: list[_Line]) -> Wanted | None:
        if held := self.held.newest(url, role):
            time, digest = held
            captures = list(takewhile(lambda one: one.time > time and (one.digest != digest or not digest), captures))
        return Wanted(role, url, [one.place for one in captures[:_MOST_TRIED]]) if captures else None

    def _step(self, url: str, captures: list[_Line]) -> Wanted | None:
        """One URL on the way to a site's rules. A redirect's digest does not show whether its target has changed."""
        if captures[0].status in _REDIRECTS:
            return self._wanted(Role.REDIRECT, url, [captures[0]._replace(digest="")])
        return self._wanted(Role.ROBOTS, url, [one for one in captures if one.status == 200])

    def _finish(self, site: _Site, plan: IO[bytes], total: Tally) -> None:
        """robots.txt goes first, so that a download which is cut short has no page without its site's opt-outs."""
        is_taken = not self.languages or site.has_wanted_label or (site.pages and not site.tally.other_pages)
        has_pages = is_taken and site.pages
        for url in site.redirected_rules:
            if has_pages and urls.host(url) in site.hosts:
                site.rules += filter(None, (self._step(*step) for step in self.rule_lines.way_from(url)))
        for rules in site.rules:
            if (has_pages or self.held.newest(rules.url, Role.ROBOTS)) and self.rule_lines.is_new_to_plan(rules):
                _put(rules, plan, total)
        if is_taken:
            site.spool.seek(0)
            plan.writelines(site.spool)
            total.add(site.tally)
        else:
            total.other_pages += site.tally.other_pages + site.pages
        if not has_pages and site.newest[1]:
            _put(Wanted(Role.LEAD, f"{urls.origin(site.newest[1])}/", []), plan, total)


def read_plan(plan: IO[bytes]) -> Iterator[Wanted]:
    plan.seek(0)
    return (Wanted(Role(role), url, places) for role, url, places in map(orjson.loads, plan))


def _put(wanted: Wanted | None, plan: IO[bytes], tally: Tally) -> None:
    if wanted:
        plan.write(orjson.dumps(tuple(wanted), option=orjson.OPT_APPEND_NEWLINE))
        tally.wanted[wanted.role] += 1
        tally.size_bytes += wanted.places[0][2] if wanted.places else 0


def _is_robots(url: str) -> bool:
    return url.endswith("/robots.txt") and urls.path_and_query(url) == "/robots.txt"


def _parse(line: bytes) -> tuple[str | None, _Line]:
    _, time, fields = line.split(b" ", 2)
    row = orjson.loads(fields)
    status, offset, length = int(row["status"]), int(row["offset"]), int(row["length"])
    if not (0 <= offset < 1 << 62 and 0 < length <= MAX_RECORD_BYTES):
        raise ValueError
    stated, detected = (row.get("mime") or "").lower(), row.get("mime-detected") or ""
    is_html = detected in _HTML or (stated.startswith(_HTML) and not detected.startswith(_NEVER_HTML))
    place, label = (str(row["filename"]), offset, length), str(row.get("languages") or "")
    is_page, is_whole = status == 200 and is_html, not row.get("truncated")
    is_document = status == 200 and (detected in _DOCUMENTS or stated.partition(";")[0] in _DOCUMENTS)
    digest, redirect = str(row.get("digest", "")), str(row.get("redirect") or "")
    return urls.canonical(row["url"]), _Line(
        time, status, digest, place, is_page, is_whole, label, is_document, redirect
    )
