"""The audit that a crawl must pass before it is finished: no URL that it has heard of has gone missing.

Each seed, and each link, redirect or sitemap entry that may be followed, must be answered or refused in the fetch log,
be in the frontier, queued or set aside, or be held whole from Common Crawl. DuckDB joins them by 64-bit hashes and
spills to disk, so memory is bounded.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import pyarrow as pa

from tldcrawl.batches import chunks
from tldcrawl.bulk import source_of
from tldcrawl.crawl import archived
from tldcrawl.crawl.audit_abroad import ForeignEdges
from tldcrawl.crawl.config.attach import folder_id
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.config.scope import Scope
from tldcrawl.engine.database import Database, open_database
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import DECLINED, all_files, parse_row, part_lines, read_seeds
from tldcrawl.folder.log import is_need_met, read_fetches
from tldcrawl.folder.lookup import read_capture
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.entries import KIND_CODES, KINDS, MAX_DEPTH, Entry, seen_key
from tldcrawl.frontier.families import Prior, classify_address
from tldcrawl.frontier.leases import Addition
from tldcrawl.frontier.status import Snapshot
from tldcrawl.graph.rows import pair_batches, streamed
from tldcrawl.http.codings import decoded_body, inflation_limit
from tldcrawl.http.robots import MAX_ROBOTS_BYTES, Robots, license_urls, sitemap_urls
from tldcrawl.ingest.commoncrawl.archived import ARCHIVED_DEPTH, ArchivedSlice, Need, front_page, need_of, read_leads
from tldcrawl.ordering.strategy import MAX_PRIORITY
from tldcrawl.progress import Progress, tracked
from tldcrawl.records import SITE_RULES, Capture, Fetch, Kind, Outcome, Refusal
from tldcrawl.text.page import PageOptions
from tldcrawl.text.steps import MENU_LINKS, extract, is_challenge

SCRATCH = ".audit"
_MEMORY_BYTES = 400_000_000
_BATCH_ROWS = 50_000
_SETTLED_SECONDS = 60  # in a running crawl, a newer page may not have been acknowledged yet
_REFUSALS = frozenset(Refusal)
_LINK, _SEED, _BARE_SEED = range(3)
_PAGE, _SITE_RULES = KIND_CODES[Kind.PAGE], tuple(KIND_CODES[kind] for kind in SITE_RULES)
# With a source, `depth` is what the edge adds to the source's. A `kind` of 0 is the source's own, as for a redirect.
_EDGES = pa.schema(
    [("source", pa.string()), ("target", pa.string()), ("kind", pa.int8()), ("depth", pa.int32()), ("role", pa.int8())]
)
_Edge = tuple[str | None, str, int, int, int]
_Target = tuple[str, int, int, int]  # an edge without its source
_UNSETTLED = """
    SELECT target, max(if(edges.kind > 0, edges.kind, sources.kind)),
        min(edges.depth + coalesce(sources.depth, 0)), max(role)
    FROM edges
    ANTI JOIN settled ON hash(target) = settled.key
    ANTI JOIN unfollowed ON hash(source, target) = unfollowed.key
    LEFT JOIN sources ON hash(source) = sources.key
    WHERE source IS NULL OR sources.key IS NOT NULL
    GROUP BY target
"""
# The key is `seen_key`. What the frontier holds is known by its URL alone.
_UNMET_NEEDS = f"""
    SELECT DISTINCT target, kind, 1, {_LINK} FROM needs
    ANTI JOIN done ON hash(target || ' ' || needs.kind) = done.key
    ANTI JOIN held ON hash(target) = held.key
"""


@dataclass
class Audit:
    """Finds the URLs that a crawl's pages lead to, but that are in neither its log nor its frontier."""

    folders: Sequence[Path]
    control: Control
    scope: Scope
    options: Options
    is_rebuilding: bool = False  # the frontier holds nothing but the URLs that are done with
    left: Counter[str] = field(default_factory=Counter)  # the distinct URLs that the rules of scope leave out
    _answers: int = 0

    def missing(self) -> Iterator[Addition]:
        """What has to be queued. Its scratch files are in the first folder."""
        foreign = ForeignEdges(self.folders, self.control.connection, self.scope, self.is_rebuilding)
        for rows, is_exact in self._unsettled(foreign):
            entries = [foreign.as_linked(entry) for row in rows if (entry := self._wanted(*row))]
            for entry, is_seen in zip(entries, self.control.have_seen(entry.key for entry in entries), strict=True):
                if not is_seen or (is_exact and not self.is_rebuilding):
                    yield Addition(entry, even_if_seen=is_seen)

    def refused(self) -> Iterator[tuple[str, str]]:
        """The linked URLs that the rules of scope leave out, each with its reason."""
        for rows, _ in self._unsettled(ForeignEdges(self.folders, self.control.connection, self.scope, False)):
            yield from ((row[0], reason) for row in rows if (reason := self._refusal(*row)))

    def _unsettled(self, foreign: ForeignEdges) -> Iterator[tuple[list[_Target], bool]]:
        """Batches of the URLs that are neither done with nor held, and whether that is known exactly."""
        before = self.control.snapshot()
        is_running = bool(before.workers) and not before.is_drained
        (scratch := self.folders[0] / SCRATCH).mkdir(exist_ok=True)
        with open_database(_MEMORY_BYTES, scratch) as database:
            self._load(database, before, is_running)
            with streamed(database, "edges", map(foreign.kept, self._edges()), _EDGES):
                database.execute(f"CREATE TABLE unsettled AS {_UNSETTLED}")
            if not is_running:
                with streamed(database, "needs", self._needs(), _EDGES):
                    database.execute(f"INSERT INTO unsettled {_UNMET_NEEDS}")
            # With a part of the log elsewhere, or with URLs on the move, that the frontier has seen a URL must do.
            has_whole_log = before.audits.keys() <= set(map(folder_id, self.folders)) or self._answers >= before.fetched
            is_exact = has_whole_log and not is_running and self.control.snapshot().epoch == before.epoch
            found = database.execute("FROM unsettled")
            while rows := found.fetchmany(_BATCH_ROWS):
                yield rows, is_exact

    def _load(self, database: Database, before: Snapshot, is_running: bool) -> None:
        """The frontier is read before the log, since a URL leaves the one only after it has entered the other."""
        held = () if is_running or self.is_rebuilding else self.control.urls_held(self.folders)
        _fill(database, "held", "key UBIGINT", "hash(c0)", ((url,) for url in held))
        latest = time.time() - _SETTLED_SECONDS if is_running else float("inf")
        # Version 1 did not record which links a strategy declined, so its pages' links cannot be judged if any were.
        least_version = 2 if before.counts.get(f"unfollowed:{Refusal.STRATEGY}") else 1

        def done() -> Iterator[tuple[str, int, int, bool]]:
            for folder, fetch in self._log("Log lines read"):
                is_answer = fetch.is_answer and not was_challenge(folder, fetch)
                self._answers += fetch.is_answer and fetch.outcome == Outcome.ANSWERED and fetch.kind not in SITE_RULES
                if is_need_met(fetch):
                    yield seen_key(fetch.url, fetch.kind), KIND_CODES[fetch.kind], fetch.depth, False
                elif is_answer or fetch.reason in _REFUSALS:
                    is_source = is_answer and fetch.ended < latest and fetch.version >= least_version
                    yield fetch.url, KIND_CODES.get(fetch.kind, _PAGE), fetch.depth, is_source

        columns = "key UBIGINT, kind TINYINT, depth INTEGER, is_source BOOLEAN"
        _fill(database, "done", columns, "hash(c0), c1, c2, c3", done())
        columns = "key UBIGINT, is_settled BOOLEAN, is_source BOOLEAN"
        _fill(database, "archived", columns, "hash(c0), c1, c2", self._archived_urls())
        notes = (parse_row(line, 4) for folder in self.folders for line in part_lines(folder, "link-notes", True))
        barred = ((source, target) for source, target, _, note in notes if note in ("nofollow", DECLINED))
        _fill(database, "unfollowed", "key UBIGINT", "hash(c0, c1)", barred)
        # A URL that was fetched as a site's rules is not thereby fetched as a page.
        database.execute(f"""
            CREATE VIEW settled AS
                SELECT key FROM done WHERE kind NOT IN {_SITE_RULES} UNION ALL FROM held
                UNION ALL SELECT key FROM archived WHERE is_settled;
            CREATE TABLE sources AS SELECT key, max(kind) AS kind, min(depth) AS depth FROM (
                SELECT key, kind, depth FROM done ANTI JOIN held USING (key) WHERE is_source
                UNION ALL SELECT key, {_PAGE}, {ARCHIVED_DEPTH} FROM archived WHERE is_source
            ) GROUP BY key
        """)

    def _archive(self, label: str, are_taken_in: bool = True) -> Iterator[ArchivedSlice]:
        """What the frontier has not taken in yet waits for the next start of the crawl, and is not missing."""
        return tracked(
            (piece for folder in self.folders for piece in archived.slices(folder, self.control, are_taken_in)), label
        )

    def _archived_urls(self) -> Iterator[tuple[str, bool, bool]]:
        """Those from Common Crawl, each with whether it needs no request, and whether its links have been queued."""
        for is_taken_in in (True, False):
            for piece in self._archive("Archived slices read", is_taken_in):
                for one in piece.documents():
                    yield one.url, need_of(one, self.options.render) is not Need.AGAIN, is_taken_in
                yield from ((source, is_trusted, is_taken_in) for source, _, is_trusted in piece.redirects())

    def _archived_edges(self) -> Iterator[_Edge]:
        """The archive's front pages, cut captures and leads, which need no link."""
        for piece in self._archive("Archived slices searched for cut pages"):
            wanted = set()
            for document in piece.documents():
                wanted.add(front_page(document.url))
                wanted.update([document.url] * (need_of(document, self.options.render) is Need.AGAIN))
            yield from ((None, url, _PAGE, ARCHIVED_DEPTH, _LINK) for url in wanted)
        for folder in self.folders:
            for path in archived.leads(folder, self.control, True, self.options.documents).values():
                yield from ((None, url, _PAGE, ARCHIVED_DEPTH, _LINK) for url in read_leads(path))

    def _log(self, label: str) -> Iterator[tuple[Path, Fetch]]:
        progress = Progress(label)
        for folder in self.folders:
            for fetch in read_fetches(folder):
                progress.advance()
                yield folder, fetch

    def _edges(self) -> Iterator[pa.RecordBatch]:
        progress = Progress("Links audited")
        for part, constants in (("links", (_PAGE, 1, _LINK)), ("redirects", (0, 0, _LINK))):
            paths = [path for folder in self.folders for path in all_files(folder, part)]
            for pairs in pair_batches(paths, Counter(), progress):
                more = (
                    pa.repeat(pa.scalar(int(n), kind), len(pairs))
                    for n, kind in zip(constants, _EDGES.types[2:], strict=True)
                )
                yield pa.record_batch([*pairs.columns, *more], schema=_EDGES)
        edges = chain(*map(_noted_edges, self.folders), self._logged_edges(), self._archived_edges())
        for rows in chunks(edges, _BATCH_ROWS):
            yield pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=_EDGES)

    def _needs(self) -> Iterator[pa.RecordBatch]:
        """The rows of `needs/`, of the kinds that the crawl's settings ask for."""
        options = self.options
        wanted: dict[str, bool] = {
            Kind.REQUISITE: options.requisites,
            Kind.RENDER: options.render,
            Kind.RESOURCE: options.render,
        }
        found = (parse_row(line, 3) for folder in self.folders for line in part_lines(folder, "needs", True))
        for rows in chunks(
            ((None, url, KIND_CODES[kind], 1, _LINK) for _, url, kind in found if wanted.get(kind)), _BATCH_ROWS
        ):
            yield pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=_EDGES)

    def _logged_edges(self) -> Iterator[_Edge]:
        """What was tried in vain, and what sitemaps, feeds and robots.txt list. The latter is only in the WARCs."""
        options = PageOptions(max_sitemap_bytes=self.options.max_sitemap_bytes)
        for folder, fetch in self._log("Log lines searched for sitemaps and feeds"):
            if fetch.kind == Kind.BULK:
                yield from self._next_bulk_request(folder, fetch)
                continue
            if fetch.kind in (Kind.REQUISITE, Kind.RENDER, Kind.RESOURCE):
                continue
            if fetch.kind not in SITE_RULES and (not fetch.is_answer or fetch.version == 1):
                yield None, fetch.url, KIND_CODES.get(fetch.kind, _PAGE), fetch.depth, _LINK if fetch.depth else _SEED
            is_list = fetch.is_answer and fetch.status == 200 and not fetch.document and not fetch.links
            if not is_list or not (capture := stored_capture(folder, fetch)):
                continue
            if fetch.kind == Kind.ROBOTS:
                robots = Robots(decoded_body(capture, MAX_ROBOTS_BYTES)[0])
                for kind, find in ((Kind.SITEMAP, sitemap_urls), (Kind.LICENSE, license_urls)):
                    yield from ((fetch.url, url, KIND_CODES[kind], 0, _LINK) for url in find(robots, fetch.url))
            else:
                links = (link for link in extract(capture, options).links if link.follow)
                yield from ((fetch.url, link.target, KIND_CODES[link.kind], 1, _LINK) for link in links)

    def _next_bulk_request(self, folder: Path, fetch: Fetch) -> Iterator[_Edge]:
        """Bulk is only a short cut to pages, so nothing but a new frontier needs to know where it had got to."""
        if self.is_rebuilding and (source := source_of(fetch.url)) and (answer := stored_capture(folder, fetch)):  # noqa: SIM102
            if following := source.read(answer, inflation_limit(self.options.download_maxsize)).next_request:
                yield None, following, KIND_CODES[Kind.BULK], fetch.depth, _SEED

    def _refusal(self, url: str, kind: int, depth: int, role: int) -> str:
        wanted = _fetched_as(kind)
        reason = self.scope.refusal(url, wanted, is_seed=not depth) if role == _LINK else self.scope.seed_refusal(url)
        return reason or Refusal.TOO_DEEP * (depth > (self.options.depth_limit or MAX_DEPTH))

    def _wanted(self, url: str, kind: int, depth: int, role: int) -> Entry | None:
        wanted = _fetched_as(kind)
        if reason := self._refusal(url, kind, depth, role):
            self.left[reason] += 1
            return None
        if role:
            return Entry(url, wanted, MAX_PRIORITY, depth, is_bare=role == _BARE_SEED)
        is_judged = wanted in (Kind.PAGE, Kind.FEED)
        family, prior = classify_address(url, self.scope.may_be_file(url)) if is_judged else (0, Prior.VOUCHED)
        return Entry(url, wanted, MAX_PRIORITY // 2, depth, family=family, prior=prior)


def _fetched_as(kind: int) -> Kind:
    return Kind.PAGE if KINDS[kind] in SITE_RULES else KINDS[kind]


def stored_capture(folder: Path, fetch: Fetch) -> Capture | None:
    """None if the record is missing, which `verify` reports."""
    with suppress(UserError):
        if fetch.warc:
            return replace(read_capture(folder, fetch.warc), kind=fetch.kind)
    return None


def was_challenge(folder: Path, fetch: Fetch) -> bool:
    """Whether a line of version 1 took a firewall's challenge for the URL's answer."""
    is_possible = fetch.status in (202, 401, 403, 405) or (fetch.document and not fetch.new_characters)
    if fetch.version > 1 or not is_possible or fetch.links >= MENU_LINKS:
        return False
    return (capture := stored_capture(folder, fetch)) is not None and is_challenge(capture)


def _noted_edges(folder: Path) -> Iterator[_Edge]:
    """The seeds, and the links that lead to feeds and sitemaps."""
    for url, is_bare in read_seeds(folder):
        yield None, url, _PAGE, 0, _BARE_SEED if is_bare else _SEED
    for line in part_lines(folder, "link-notes", include_open=True, containing=b"\tfollow"):
        source, target, kind, _ = parse_row(line, 4)
        yield source, target, KIND_CODES.get(kind, _PAGE), 1, _LINK


def _fill(database: Database, table: str, columns: str, values: str, rows: Iterable[tuple[object, ...]]) -> None:
    """Makes a table. In `values`, the fields of a row are called c0, c1 and so on."""
    database.execute(f"CREATE TABLE {table} ({columns})")
    for some in chunks(rows, _BATCH_ROWS):
        database.register("some", pa.table({f"c{n}": list(column) for n, column in enumerate(zip(*some, strict=True))}))
        database.execute(f'INSERT INTO {table} SELECT {values} FROM "some"')
