"""How a crawl is doing: from its frontier or, if that cannot be had, from its files."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import orjson

from tldcrawl.crawl import archived_counts
from tldcrawl.crawl.config.attach import attach, has_frontier
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.operate.forecast import Forecast, Wait, forecast, waits
from tldcrawl.engine.sizes import format_size
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import SUFFIXES, all_files, common_crawl_warcs, read_lines
from tldcrawl.folder.log import parse_fetch
from tldcrawl.folder.manifest import Manifest, read_manifest
from tldcrawl.folder.rounds import Round, counts_once, first_round_began_at, read_rounds
from tldcrawl.folder.takedowns import read_takedowns
from tldcrawl.frontier.abroad import Abroad, Trials
from tldcrawl.frontier.connection import Connection
from tldcrawl.frontier.control import Control
from tldcrawl.frontier.status import STILL_QUEUED, DomainState, Missing, Snapshot, WorkerReport, group
from tldcrawl.progress import Progress
from tldcrawl.records import UNDETERMINED


class State(StrEnum):
    """What a crawl is doing as a whole."""

    RUNNING = "running"
    PAUSED = "paused"
    STOPPED = "stopped"  # URLs are queued, and no worker runs
    FINISHED = "finished"
    ARCHIVED = "archived"  # ingested, or copied without its frontier
    UNREACHABLE = "unreachable"  # it has a frontier, which cannot be read


@dataclass(frozen=True)
class Disk:
    """The room that a crawl folder takes, and has left."""

    used_bytes: int  # by the folder
    records_bytes: int  # the part of that in warc/, text/ and the like
    free_bytes: int
    min_free_bytes: int  # with less, workers wait


@dataclass(frozen=True)
class DomainSummary:
    """A row in the lists of the longest queues and the richest domains."""

    name: str
    queued: int
    pages: int
    new_words: int
    delay_seconds: float


@dataclass(frozen=True)
class Status:
    """Its fields are the keys of `tldcrawl status --json`. Counts by name have the largest first."""

    folder: str
    scope: tuple[str, ...]
    state: State
    disk: Disk
    problem: str = ""  # why the state is UNREACHABLE
    waiting: list[Wait] = field(default_factory=list)
    forecast: Forecast | None = None
    fetched: int = 0  # answered requests, other than for a site's rules
    queued: int | None = 0  # None if UNREACHABLE
    queued_on_disk: int = 0
    domains: int = 0  # with something queued
    requests: int = 0
    pages: int = 0  # with those from Common Crawl
    size_bytes: int = 0
    new_words: int = 0
    pages_per_second: float = 0
    delay_seconds: float = 0
    workers: list[WorkerReport] = field(default_factory=list)
    languages: dict[str, int] = field(default_factory=dict)
    flags: dict[str, int] = field(default_factory=dict)
    statuses: dict[str, int] = field(default_factory=dict)
    errors: dict[str, int] = field(default_factory=dict)
    refused: dict[str, int] = field(default_factory=dict)
    unfollowed: dict[str, int] = field(default_factory=dict)
    aside: dict[str, int] = field(default_factory=dict)
    parked_sites: int = 0
    blocked: list[str] = field(default_factory=list)
    slowed: dict[str, float] = field(default_factory=dict)
    longest_queues: list[DomainSummary] = field(default_factory=list)
    richest: list[DomainSummary] = field(default_factory=list)
    redis_bytes: int = 0
    redis_max_bytes: int = 0  # 0 for no limit
    needs: dict[str, int] = field(default_factory=dict)  # requisites and resources fetched, and pages rendered
    render_faults: dict[str, int] = field(default_factory=dict)
    scripted_sites: int = 0  # domains that have a page with no text without its scripts
    bought: dict[str, int] = field(default_factory=dict)  # requests, by what they gave
    saved: dict[str, int] = field(default_factory=dict)  # pages that needed no request of their own
    missing: Missing = field(default_factory=Missing)
    abroad: Trials | None = None  # None unless the crawl has been abroad
    rounds: list[Round] = field(default_factory=list)  # of `update`

    @property
    def crawled_pages(self) -> int:
        """Without those from Common Crawl, which have no part in `requests` and `new_words`."""
        return self.pages - self.saved.get(archived_counts.SAVING, 0)


def read_status(folder: Path, may_read_files: bool = True) -> Status:
    """Without a frontier the counts come from all of log/ and text/, if `may_read_files`, and are 0 otherwise."""
    if not has_frontier(folder):
        status = _bare_status(folder, read_manifest(folder), State.ARCHIVED)
    else:
        try:
            with attach(folder) as (manifest, connection):
                return frontier_status(folder, manifest, connection, most_sites=None)
        except (UserError, OSError) as error:
            status = _bare_status(folder, read_manifest(folder), State.UNREACHABLE)
            status = replace(status, problem=str(error), queued=None)
    return _with_counts_from_files(folder, status) if may_read_files else status


def frontier_status(folder: Path, manifest: Manifest, connection: Connection, most_sites: int | None = 20) -> Status:
    """For a caller that asks often, and so stays attached. It lists `most_sites` of those admitted abroad."""
    control, options, abroad = Control(connection), Options.parse(manifest.settings), Abroad(connection)
    snapshot = control.snapshot()
    status, counts = _bare_status(folder, manifest, state_of(snapshot)), snapshot.stored_counts
    is_forgotten = read_takedowns(folder).covers_host
    if trials := abroad.trials(snapshot, most_sites) if abroad.languages() else None:
        trials = replace(trials, admitted=[one for one in trials.admitted if not is_forgotten(one.site)])
    redis_bytes, redis_max_bytes = connection.memory()
    return replace(
        _with_counts(status, counts),
        waiting=[*waits(control, snapshot, options), *_disk_waits(status, snapshot)],
        forecast=forecast(control, snapshot, options, status.disk.records_bytes),
        queued=snapshot.queued,
        queued_on_disk=counts.get("on disk", 0),
        domains=snapshot.domains,
        pages_per_second=round(sum(worker.pages_per_second for worker in snapshot.workers), 2),
        delay_seconds=snapshot.delay_seconds,
        workers=snapshot.workers,
        aside={name: count for name, count in snapshot.group("aside").items() if name not in STILL_QUEUED},
        abroad=trials,
        missing=snapshot.missing,
        parked_sites=snapshot.suspended_sites,
        blocked=control.blocked(),
        slowed=control.slowed(),
        longest_queues=[_summary(control.domain(name)) for name in snapshot.longest_queues if not is_forgotten(name)],
        richest=[_summary(control.domain(name)) for name in snapshot.richest if not is_forgotten(name)],
        redis_bytes=redis_bytes,
        redis_max_bytes=redis_max_bytes,
    )


def state_of(snapshot: Snapshot) -> State:
    if snapshot.is_paused:
        return State.PAUSED
    if snapshot.workers:
        return State.RUNNING
    return State.FINISHED if snapshot.is_finished else State.STOPPED


def _summary(domain: DomainState) -> DomainSummary:
    return DomainSummary(domain.name, domain.queued, domain.pages, domain.new_words, domain.delay_seconds)


def _disk_waits(status: Status, snapshot: Snapshot) -> list[Wait]:
    """Running workers report their own disks."""
    disk = status.disk
    if snapshot.workers or not snapshot.queued or disk.free_bytes >= disk.min_free_bytes:
        return []
    least = format_size(disk.min_free_bytes)
    return [Wait("disk", f"the disk is nearly full; the crawl goes on when {least} are free (MIN_FREE_DISK_BYTES)")]


def _bare_status(folder: Path, manifest: Manifest | None, state: State) -> Status:
    options = Options.parse(manifest.settings if manifest else {})
    sizes = {path.name: _size_bytes(path) for path in folder.iterdir()}
    records_bytes = sum(sizes.get(part, 0) for part in SUFFIXES)
    disk = Disk(sum(sizes.values()), records_bytes, shutil.disk_usage(folder).free, options.min_free_disk_bytes)
    return Status(str(folder), manifest.scope if manifest else (), state, disk, rounds=read_rounds(folder))


def _size_bytes(path: Path) -> int:
    total = 0
    for file in (
        [Path(parent, name) for parent, _, names in os.walk(path) for name in names] if path.is_dir() else [path]
    ):
        with suppress(OSError):  # workers rename and remove files meanwhile
            total += file.stat().st_size
    return total


def _with_counts_from_files(folder: Path, status: Status) -> Status:
    """The log is a small part of the size of text/, so text/ is read only where there is no log."""
    part, counts = "log" if all_files(folder, "log") else "text", Counter[str]()
    progress = Progress(f"files of {part}/ read", len(paths := all_files(folder, part)))
    updated_since = first_round_began_at(folder)
    for path in paths:
        for line in read_lines(path):
            try:
                if part == "log":
                    counts.update(counts_once(parse_fetch(line), updated_since))
                else:
                    counts.update(_document_counts(orjson.loads(line)))
            except (ValueError, KeyError, AttributeError, TypeError):
                counts["error:unreadable record"] += 1
        progress.advance()
    if part == "log" and common_crawl_warcs(folder):
        counts.update(archived_counts.count_archived(folder))
    return _with_counts(status, counts)


def _with_counts(status: Status, counts: Mapping[str, int]) -> Status:
    languages = Counter(group(counts, "language")) + Counter(group(counts, archived_counts.BY_LANGUAGE))
    return replace(
        status,
        fetched=counts.get("fetched", 0),
        requests=counts.get("requests", 0),
        pages=counts.get("documents", 0) + counts.get(archived_counts.PAGES, 0),
        size_bytes=counts.get("bytes", 0),
        new_words=counts.get("new_words", 0),
        languages=dict(languages.most_common()),
        flags=group(counts, "flag"),
        statuses=group(counts, "status"),
        errors=group(counts, "error"),
        refused=group(counts, "refused"),
        unfollowed=group(counts, "unfollowed"),
        needs=group(counts, "needs"),
        render_faults=group(counts, "render fault"),
        scripted_sites=counts.get("scripted sites", 0),
        bought=group(counts, "bought"),
        saved=group(counts, "saved"),
    )


def _document_counts(row: dict[str, Any]) -> dict[str, int]:
    language = row.get("language") or UNDETERMINED
    return {"fetched": 1, "documents": 1, f"language:{language}": 1, "bytes": int(row.get("size_bytes", 0))}
