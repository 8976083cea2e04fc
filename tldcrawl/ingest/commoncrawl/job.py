"""One run of `commoncrawl`: read the index, plan, download, and ingest.

It keeps no list of what is done. Each run plans anew, and leaves out what the folder's WARCs hold by then.
"""

from __future__ import annotations

import heapq
import secrets
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

import xxhash

from tldcrawl.durable import exclusive, remove_abandoned, replacing
from tldcrawl.engine import Executor
from tldcrawl.engine.sizes import format_size
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import COMMON_CRAWL, SUFFIXES, common_crawl_warcs, lead_line
from tldcrawl.folder.manifest import Manifest, read_manifest, refuse_corpus_folder, write_manifest
from tldcrawl.folder.repair import repair
from tldcrawl.folder.takedowns import read_takedowns
from tldcrawl.ingest.commoncrawl.archived import DOCUMENT_LEADS, STATE, add_hosts
from tldcrawl.ingest.commoncrawl.download import Download
from tldcrawl.ingest.commoncrawl.index import DAMAGED_BLOCK, Run, Sites, chosen_crawls, find_runs
from tldcrawl.ingest.commoncrawl.selection import Held, Role, RuleLines, Selection, Tally, Wanted, read_plan
from tldcrawl.ingest.commoncrawl.service import Service, ServiceError
from tldcrawl.ingest.job import Summary, ingest
from tldcrawl.ingest.pages import IngestOptions
from tldcrawl.progress import Progress, tracked
from tldcrawl.warc.gzip_members import MemberWriter

FIRST_LEG = 20_000  # records that are downloaded before the first are extracted. Each later leg is twice as long
_ROOM_FOR_RECORDS = 1.8  # times their size, for their text, links and indexes too, as on 96 real pages
_ROOM_FOR_INDEX = 4  # times its size, for the plan too, which is not compressed


@dataclass(frozen=True)
class Order:
    """What a user asks of Common Crawl."""

    sites: Sites
    crawls: tuple[str, ...]  # ids, or one number for the newest so many
    languages: frozenset[str] = frozenset()  # empty for all


@dataclass(frozen=True)
class Plan:
    """What is to be downloaded into a folder."""

    folder: Path
    sites: Sites
    crawls: list[str]
    tally: Tally
    rows: IO[bytes]
    skipped: Counter[str] = field(default_factory=Counter)  # lines, blocks and later records, by reason


@contextmanager
def planned(order: Order, service: Service, folder: Path) -> Iterator[Plan]:
    """Reads the index and plans. The folder is locked against another such run until the block ends."""
    _check_folder(folder, order.sites)
    (state := folder / STATE).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(exclusive(state / ".lock", wait=False))
        except BlockingIOError:
            raise UserError(f"another `commoncrawl` is writing to {folder}. Wait for it, or stop it.") from None
        remove_abandoned(state, recursive=True)
        repair(folder)
        source = xxhash.xxh32_hexdigest(service.name.encode())
        crawls = chosen_crawls(order.crawls, service, state / f"collinfo-{source}.json")
        runs = [find_runs(service, crawl, order.sites) for crawl in tracked(crawls, "Crawls searched", len(crawls))]
        (cache := state / "index" / source).mkdir(parents=True, exist_ok=True)
        _fetch_index(list(chain(*runs)), service, cache)
        rows, skipped = stack.enter_context(tempfile.TemporaryFile(dir=state)), Counter[str]()
        lines = heapq.merge(*(_lines(of_crawl, cache, skipped) for of_crawl in runs))
        with _scratch_database(state / "held.sqlite") as database:
            held = Held(folder, database)
            unmerged = _lines(list(chain(*runs)), cache, Counter())
            rule_lines = RuleLines(tracked(unmerged, "Lines searched for robots.txt"), database)
            selection = Selection(order.sites, order.languages, read_takedowns(folder), held, rule_lines, skipped)
            tally = selection.write_plan(tracked(lines, "Lines of the index read"), rows, state)
        if skipped[DAMAGED_BLOCK]:
            shutil.rmtree(cache)  # so that the next run asks for it again
        yield Plan(folder, order.sites, crawls, tally, rows, skipped)


def carry_out(plan: Plan, service: Service, options: IngestOptions, executor: Executor) -> Summary | None:
    """Downloads and extracts in turns, so that a long download soon gives a corpus. None if there is no record."""
    folder = plan.folder
    _require_room(folder, _ROOM_FOR_RECORDS * plan.tally.size_bytes, "the pages with their text and links")
    manifest = read_manifest(folder) or Manifest(secrets.token_hex(8), (), {})
    if not manifest.scope or manifest.is_outdated:
        write_manifest(folder, replace(manifest, scope=plan.sites.suffixes))
    add_hosts(folder, plan.sites.hosts)
    for role, prefix in ((Role.LEAD, COMMON_CRAWL), (Role.DOCUMENT, DOCUMENT_LEADS)):
        _write_leads(folder, prefix, (row.url for row in read_plan(plan.rows) if row.role is role))
    download = Download(service, folder, Progress("Records downloaded", plan.tally.requests), plan.skipped)
    records = (row for row in read_plan(plan.rows) if row.places)
    summary = _in_legs(download, records, plan.tally.requests, partial(_extract, folder, options, executor))
    shutil.rmtree(folder / STATE / "index", ignore_errors=True)
    return summary


def _in_legs(
    download: Download, records: Iterator[Wanted], count: int, extract: Callable[[], Summary | None]
) -> Summary | None:
    leg = FIRST_LEG
    while True:
        try:
            download.run(islice(records, leg))
        except ServiceError:
            extract()
            raise
        summary = extract()
        if download.progress.done >= count:
            return summary
        leg *= 2


def _extract(folder: Path, options: IngestOptions, executor: Executor) -> Summary | None:
    warcs = common_crawl_warcs(folder)
    return ingest(warcs, folder, options, executor, is_own=True) if warcs else None


def _check_folder(folder: Path, sites: Sites) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    refuse_corpus_folder(folder)
    if (manifest := read_manifest(folder)) and manifest.scope not in ((), sites.suffixes):
        raise UserError(f"{folder} holds a crawl of .{', .'.join(manifest.scope)}. Give --out another folder.")


def _fetch_index(runs: list[Run], service: Service, cache: Path) -> None:
    _require_room(cache, _ROOM_FOR_INDEX * sum(run.length for run in runs), "the index and the plan")
    missing = [run for run in runs if not run.path(cache).exists()]
    for run in tracked(missing, "Parts of the index downloaded", len(missing)):
        run.fetch(service, cache)


def _lines(runs: list[Run], cache: Path, skipped: Counter[str]) -> Iterator[bytes]:
    return chain.from_iterable(run.lines(cache, skipped) for run in runs)


@contextmanager
def _scratch_database(path: Path) -> Iterator[sqlite3.Connection]:
    path.unlink(missing_ok=True)
    try:
        with closing(sqlite3.connect(path)) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise UserError(f"cannot write {path}: {error}. Check the free space.") from None
    finally:
        path.unlink(missing_ok=True)


def _require_room(folder: Path, size_bytes: float, purpose: str) -> None:
    if size_bytes > (free := shutil.disk_usage(folder).free):
        raise UserError(
            f"{purpose} need about {format_size(size_bytes)}, and the disk of {folder} has {format_size(free)} free. "
            "Give --out a larger disk, or take less with --crawls or --languages."
        )


def _write_leads(folder: Path, prefix: str, leads: Iterable[str]) -> None:
    """The file is named by its content, so the same plan adds no second one."""
    digest, draft = xxhash.xxh3_64(), folder / STATE / "index" / "leads"
    draft.parent.mkdir(exist_ok=True)
    with replacing(draft) as stream, MemberWriter(stream) as writer:
        for line in map(lead_line, leads):
            writer.write(line)
            digest.update(line)
    if draft.stat().st_size:
        (folder / "leads").mkdir(exist_ok=True)
        draft.replace(folder / "leads" / f"{prefix}{digest.hexdigest()}{SUFFIXES['leads']}")
