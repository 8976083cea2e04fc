"""Learning where each site shows its news, and how often each page changes, from the log's new files."""

from __future__ import annotations

import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection

import orjson

from tldcrawl import urls
from tldcrawl.crawl.update.paging import is_archive, is_further_page, is_tag_or_archive
from tldcrawl.folder.layout import FILE_TIME, INGESTED, parse_document, part_files, read_lines
from tldcrawl.folder.log import MIN_NEW_CHARACTERS, parse_fetch
from tldcrawl.folder.rounds import Round
from tldcrawl.folder.schedule import Known, Role, Schedule, site_key, url_key
from tldcrawl.frontier.families import Prior, classify_address
from tldcrawl.progress import tracked
from tldcrawl.records import Change, Fetch, Genre, Kind, Outcome, Refusal
from tldcrawl.text.codes import known_code

_KINDS = frozenset({Kind.PAGE, Kind.FEED, Kind.SITEMAP, Kind.BULK})
_REFUSALS = frozenset(Refusal) - {Refusal.FORGOTTEN}
_CHANGES = frozenset({Change.CHANGED, Change.GONE})  # a list with news is asked for by its role
_NOT_OF_STORIES = re.compile(r"[/=](?:comments|feedrecentchanges)", re.IGNORECASE)  # in a feed's address
_SECTION_NAME = re.compile(r"(?:/[a-z]{2})?(?:/category)?/[\w%]+/?")
_EDITION = re.compile(r"/([a-z]{2}|[a-z]{5,12})/?")
_BATCH = 10_000
_INSERT = """
    INSERT OR IGNORE INTO urls (
        key, url, site, kind, depth, parent, status, characters, first_round, asked_round, news_round, asked_at,
        warc_file, warc_offset, needs_role
    ) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?9, ?9, ?10, ?11, ?12, ?13)
"""
# Workers' files overlap in time, so a line may be older than what is known.
_UPDATE = """
    UPDATE urls SET
        checks = checks + 1, changes = changes + ?2, parent = coalesce(?3, parent), needs_role = 1,
        asked_round = max(asked_round, ?4), asked_at = max(asked_at, ?5), status = iif(?5 < asked_at, status, ?6),
        warc_file = iif(?5 < asked_at, warc_file, ?7), warc_offset = iif(?5 < asked_at, warc_offset, ?8)
    WHERE key = ?1
"""
_MAKE_SECTION = f"UPDATE urls SET role = {Role.SECTION:d}, needs_role = 1 WHERE key = ?"
_COUNT_LEAD = """
    INSERT INTO new_leads VALUES (?1, 1, ?2)
    ON CONFLICT DO UPDATE SET leads = leads + 1, news_round = max(news_round, ?2)
"""
_COUNT_PAGE = """
    INSERT INTO sites VALUES (?1, 1, ?2)
    ON CONFLICT DO UPDATE SET pages = pages + 1, pages_by_tags = pages_by_tags + ?2 RETURNING pages
"""
_ADD_LEADS = """
    UPDATE urls SET (leads, news_round, needs_role) = (
        SELECT urls.leads + new.leads, max(urls.news_round, new.news_round), 1 FROM new_leads AS new
        WHERE new.key = urls.key
    ) WHERE key IN (SELECT key FROM new_leads)
"""


def learn(folder: Path, schedule: Schedule, rounds: Sequence[Round]) -> None:
    """Reads each file once, up to the start of the last of `rounds`. If it is interrupted, it goes on from there."""
    *before, present = rounds
    starts, numbers = [one.began_at for one in before], [0, *(one.number for one in before)]
    latest = time.strftime(FILE_TIME, time.gmtime(present.began_at))
    paths = [path for path in part_files(folder, "text") if path.name.startswith(INGESTED)]
    paths += [path for path in part_files(folder, "log") if path.name[: len(latest)] <= latest]
    with schedule.transaction() as database:
        done = {name for (name,) in database.execute("SELECT name FROM files")}
    paths = [path for path in paths if path.name not in done]
    for path in tracked(paths, "Files read for the schedule", len(paths)):
        with schedule.transaction() as database:
            for fetch in _lines(path, _ingested if path.name.startswith(INGESTED) else parse_fetch):
                if fetch.kind in _KINDS:
                    _note(database, fetch, numbers[bisect_right(starts, fetch.started)])
                elif fetch.kind == Kind.RENDER:
                    _note_rendering(database, fetch, numbers[bisect_right(starts, fetch.started)])
            if path.name.startswith(INGESTED):
                database.executemany(_MAKE_SECTION, ([url_key(url)] for url in _archived_sections(path)))
            database.execute("INSERT OR IGNORE INTO files VALUES (?)", [path.name])
    with schedule.transaction() as database:
        database.execute(_ADD_LEADS)
        database.execute("DELETE FROM new_leads")
    _give_roles(schedule)


def _lines(path: Path, parse: Callable[[bytes], Fetch]) -> Iterator[Fetch]:
    for line in read_lines(path):
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # `verify` reports the line
            if (fetch := parse(line)).url.startswith(("http://", "https://")):
                yield fetch


def _ingested(line: bytes) -> Fetch:
    """A document that came from an archive, as if it had been fetched."""
    row = orjson.loads(line)
    date, size = datetime.fromisoformat(row["date"]).timestamp(), len(row["text"])
    return Fetch(row["url"], Outcome.ANSWERED, date, date, depth=1, status=200, document="-", new_characters=size)


def _archived_sections(path: Path) -> Iterator[str]:
    """An archive does not say which page led to which, so its sections are told by their names and their text."""
    for line in read_lines(path):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            url = orjson.loads(line)["url"]
            if _SECTION_NAME.fullmatch(urls.path_and_query(url)) and not is_archive(url):
                document = parse_document(line)
                if document.genre == Genre.LISTING or not document.clean_paragraphs:
                    yield url


def _note(database: Connection, fetch: Fetch, number: int) -> None:
    key, url = url_key(fetch.url), fetch.url
    if not fetch.is_answer and fetch.reason not in _REFUSALS:
        database.execute("UPDATE urls SET asked_round = max(asked_round, ?) WHERE key = ?", (number, key))
        return
    parent, status = url_key(fetch.referrer) if fetch.referrer else None, 200 if fetch.status == 304 else fetch.status
    place = (fetch.warc.file, fetch.warc.offset) if fetch.warc and fetch.kind != Kind.PAGE else (None, None)
    site, needs_role = site_key(url), fetch.kind != Kind.PAGE or not fetch.depth or _is_root(url)
    needs_role = needs_role or _may_be_empty_section(url, status, fetch.new_characters)
    row = (key, url, site, fetch.kind, fetch.depth, parent, status, fetch.new_characters, number, fetch.started, *place)
    if not (is_new := database.execute(_INSERT, (*row, needs_role)).rowcount):
        database.execute(_UPDATE, (key, fetch.change in _CHANGES, parent, number, fetch.started, status, *place))
    is_new_shell = fetch.language and not fetch.document  # its document is logged when it has been rendered
    if is_new_shell or (is_new and fetch.document):
        origin, has_lead = urls.origin(url), parent is not None and _is_story(fetch)
        (pages,) = database.execute(_COUNT_PAGE, (site, has_lead and is_tag_or_archive(fetch.referrer))).fetchone()
        if pages == 1:  # no link may have led to its front page
            front = (url_key(f"{origin}/"), f"{origin}/", site, Kind.PAGE, fetch.depth, None, 0, 0, number, 0)
            database.execute(_INSERT, (*front, None, None, True))
        if has_lead:
            database.execute(_COUNT_LEAD, (parent, number))


def _note_rendering(database: Connection, fetch: Fetch, number: int) -> None:
    """This line tells of the page's text. That of its request, which may be read later, tells what led to it."""
    key = url_key(fetch.url)
    if number and fetch.change:
        database.execute("UPDATE urls SET changes = changes + ? WHERE key = ?", (fetch.change in _CHANGES, key))
    elif fetch.document:
        update = "UPDATE urls SET characters = ? WHERE key = ?"
        if not database.execute(update, (fetch.new_characters, key)).rowcount:
            _note(database, replace(fetch, kind=Kind.PAGE, document="", language=""), number)


def _is_story(fetch: Fetch) -> bool:
    """A list may have quoted all of its text, so a page with none that is new counts if it looks like an article."""
    prior = classify_address(fetch.url)[1]
    return prior <= Prior.ORDINARY or (prior != Prior.INDEX and fetch.new_characters >= MIN_NEW_CHARACTERS)


def _give_roles(schedule: Schedule) -> None:
    """Nearest to the seeds first, since a URL's role depends on that of the one which led to it."""
    while batch := schedule.select("needs_role ORDER BY depth LIMIT ?", _BATCH):
        roles: dict[int, Known] = {}

        def parent_of(known: Known | None, roles: dict[int, Known] = roles) -> Known | None:
            if not known or known.parent is None:
                return None
            return roles.get(known.parent) or next(iter(schedule.select("key = ?", known.parent)), None)

        for known in sorted(batch, key=lambda one: (one.depth, not one.is_redirect, one.asked_at)):
            roles[known.key] = known._replace(role=_role(known, parent_of))
        with schedule.transaction() as database:
            changes = ((one.role, key) for key, one in roles.items())
            database.executemany("UPDATE urls SET role = ?, needs_role = 0 WHERE key = ?", changes)


def _role(known: Known, parent_of: Callable[[Known | None], Known | None]) -> Role:
    if known.kind == Kind.BULK:
        return Role.BULK
    if known.kind == Kind.PAGE and _is_root(known.url):
        return Role.FRONT
    parent = parent_of(known)
    if parent and parent.is_redirect and parent.role:
        return Role(parent.role)
    if parent and parent.is_redirect:
        parent = parent_of(parent)
    if known.kind == Kind.SITEMAP:
        return Role.INNER_SITEMAP if parent and parent.kind == Kind.SITEMAP else Role.SITEMAP
    is_near = not known.depth or (parent is not None and parent.role == Role.FRONT)
    has_had_news = known.news_round > known.first_round
    if known.kind == Kind.FEED:
        is_main = (is_near or known.url.rstrip("/").count("/") == 3) and not _NOT_OF_STORIES.search(known.url)
        is_main = is_main and classify_address(known.url)[1] <= Prior.ORDINARY
        return Role.FEED if is_main or has_had_news or known.leads > 1 else Role.PAGE
    if known.role or is_further_page(known.url) or is_archive(known.url):
        return Role(known.role)
    if is_near and known.leads and _SECTION_NAME.fullmatch(urls.path_and_query(known.url)):
        return Role.SECTION  # though it has had few stories so far
    if is_near and _may_be_empty_section(known.url, known.status, known.characters):
        return Role.SECTION
    if known.is_list and not is_near and parent and parent.role == Role.SECTION:  # a subsection
        is_near = (above := parent_of(parent)) is not None and above.role == Role.FRONT
    return Role.SECTION if has_had_news or (is_near and known.is_list) else Role.PAGE


def _may_be_empty_section(url: str, status: int, new_characters: int) -> bool:
    """A page without text, under a section's name that is not a number."""
    if status != 200 or new_characters >= MIN_NEW_CHARACTERS:
        return False
    return bool(_SECTION_NAME.fullmatch(urls.path_and_query(url))) and not url.rstrip("/")[-1].isdigit()


def _is_root(url: str) -> bool:
    """Of a site, or of its edition in one language, such as `/swahili/`: `--abroad` may have admitted only that."""
    path = urls.path_and_query(url)
    return path == "/" or bool((edition := _EDITION.fullmatch(path)) and known_code(edition[1]))
