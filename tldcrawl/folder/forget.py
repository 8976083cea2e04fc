"""Takedowns: removing the pages of some URLs and domains from a crawl folder, as `tldcrawl forget` does.

The takedown list is written first, so readers honour it even if the removal is interrupted. Each file is then replaced
in one rename. A removed WARC record becomes a blank one of the same size, so that the offsets of all other records,
which documents, the log and later crawls hold, stay valid.
"""

from __future__ import annotations

import os
import shutil
import struct
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path

import orjson

from tldcrawl import urls
from tldcrawl.durable import is_locked, replacing, rewriting
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import (
    COMMON_CRAWL,
    SUFFIXES,
    all_files,
    open_files,
    parse_document,
    parse_row,
    part_files,
    read_blocks,
)
from tldcrawl.folder.log import fetch_line, parse_fetch
from tldcrawl.folder.lookup import record_at
from tldcrawl.folder.manifest import now
from tldcrawl.folder.repair import repair
from tldcrawl.folder.rounds import counts_once, first_round_began_at
from tldcrawl.folder.schedule import remove_schedule
from tldcrawl.folder.stored import keep_shared_payloads
from tldcrawl.folder.takedowns import TAKEDOWNS_FILE, Takedowns, add_takedowns, read_takedowns
from tldcrawl.folder.url_index import complete_index, drop_bad_indexes, remove_index
from tldcrawl.progress import Progress
from tldcrawl.records import WarcPlace
from tldcrawl.warc import cdxj
from tldcrawl.warc.gzip_members import MEMBER_BYTES, Damage, MemberWriter
from tldcrawl.warc.open_files import open_part_file
from tldcrawl.warc.records import RECORD_END, new_record_id

FORGOTTEN_REASON = "forgotten"  # of a log line whose records were removed
WAIT_SECONDS = 10.0  # for workers to close their files, in each round
_ROUNDS = 3
_EXAMPLES = 10
_LOG_MEMBER_BYTES = 1 << 14  # `history` inflates a member for each request
_STORED_BLOCK_BYTES = 0xFFFF


@dataclass
class Holdings:
    """How much a crawl folder holds of the URLs and domains in a takedown."""

    counts: Counter[str] = field(default_factory=Counter)  # records or lines, by part
    examples: list[str] = field(default_factory=list)  # URLs
    matched: set[str] = field(default_factory=set)  # the URLs that have a response or a document
    damaged: list[Path] = field(default_factory=list)  # files that could not be read to their end

    def add(self, part: str, url: str) -> None:
        self.counts[part] += 1
        if part in ("warc", "text"):
            self.matched.add(url)
        if len(self.examples) < _EXAMPLES and url not in self.examples:
            self.examples.append(url)


def holdings(folder: Path, takedowns: Takedowns) -> Holdings:
    """Counts what `forget` would remove, without changing anything."""
    found, takedowns = Holdings(), with_sources(folder, takedowns)
    files = [(part, path) for part in SUFFIXES for path in all_files(folder, part)]
    progress = Progress("Files searched", len(files))
    for part, path in files:
        _search(path, part, takedowns, found)
        progress.advance()
    return found


def forget(folder: Path, takedowns: Takedowns, uncount: Callable[[Counter[str]], object] = lambda _: None) -> Holdings:
    """Adds to the folder's takedown list, then removes everything that the list covers. Returns what was removed.

    After each file, `uncount` gets what the removed pages had added to the crawl's counters.
    """
    add_takedowns(folder, takedowns)
    removed = Holdings()
    with rewriting(folder):
        takedowns, clean = read_takedowns(folder), set[Path]()
        for _ in range(_ROUNDS):  # a page that was under way may have reached a new file
            _wait_for_workers(folder)
            repair(folder)
            if (wider := with_sources(folder, takedowns)) != takedowns:
                add_takedowns(folder, wider)
                takedowns, clean = wider, set()
            keep_shared_payloads(folder, takedowns)
            files = [(part, path) for part in SUFFIXES for path in part_files(folder, part) if path not in clean]
            progress = Progress("Files cleared", len(files))
            for part, path in files:
                if counts := _erase(folder, path, part, takedowns, removed):
                    uncount(counts)
                clean.add(path)
                progress.advance()
            rest = [(part, path) for part in SUFFIXES for path in all_files(folder, part) if path not in clean]
            if not any(_search(path, part, takedowns, Holdings()) for part, path in rest):
                drop_bad_indexes(folder)
                remove_schedule(folder)  # it holds URLs, and the next round learns it anew
                return removed
    raise UserError(
        f"it is on the list of {folder}, but a worker does not close a file that holds it. "
        "Stop the crawl, and run the same command again."
    )


def with_sources(folder: Path, takedowns: Takedowns) -> Takedowns:
    """Adds the responses that hold the text of a taken-down page that was converted from them, such as its JSON."""
    sources: set[str] = set()
    for path in all_files(folder, "warc"):
        for line in cdxj.index_lines(path):
            with suppress(ValueError, KeyError):  # `verify` reports a damaged index
                if line.startswith(cdxj.CONVERSION_KEY) and takedowns.covers((row := cdxj.parse_line(line))["url"]):
                    sources.update(filterfalse(takedowns.covers, row.get("sources", "").split()))
    return takedowns | Takedowns(frozenset(sources)) if sources else takedowns


def _wait_for_workers(folder: Path) -> None:
    """Makes running workers finish their open files, which they do when the takedown list is touched."""
    held = [path for part in SUFFIXES for path in open_files(folder, part) if is_locked(path)]
    if held:
        os.utime(folder / TAKEDOWNS_FILE)
    deadline = time.monotonic() + WAIT_SECONDS
    while (held := list(filter(is_locked, held))) and time.monotonic() < deadline:
        time.sleep(0.05)


def _search(path: Path, part: str, takedowns: Takedowns, found: Holdings) -> bool:
    before = found.counts[part]
    if part == "warc":
        _search_warc(path, takedowns, found)
        return found.counts[part] > before
    try:
        for block in read_blocks(path):
            for line in block.splitlines() if _may_hold(block, takedowns) else ():
                if url := covered_url(line, part, takedowns):
                    found.add(part, url)
    except UserError:
        found.damaged.append(path)
        return False
    return found.counts[part] > before


def _erase(folder: Path, path: Path, part: str, takedowns: Takedowns, removed: Holdings) -> Counter[str]:
    """Returns what the removed lines had added to the crawl's counters."""
    counts = Counter[str]()
    if not _search(path, part, takedowns, removed):
        return counts
    if part == "warc":
        _erase_records(path, takedowns, removed)
        return counts
    remove_index(folder, path)
    size, updated_since = _LOG_MEMBER_BYTES if part == "log" else MEMBER_BYTES, first_round_began_at(folder)

    def cleared(line: bytes) -> bytes:
        if not covered_url(line, part, takedowns):
            return line
        counts.update(_page_counts(line, part, updated_since))
        return _remainder(line, part)

    with replacing(path) as stream, MemberWriter(stream, size) as writer:
        for block in read_blocks(path, size):
            writer.write(
                b"".join(map(cleared, block.splitlines(keepends=True))) if _may_hold(block, takedowns) else block
            )
    complete_index(folder, part, path)
    return counts


def _page_counts(line: bytes, part: str, updated_since: float) -> dict[str, int]:
    """A line's part in the counters of pages, words and flags. Its request was made, and stays counted."""
    with suppress(ValueError, KeyError, AttributeError, TypeError):  # `verify` reports an unreadable line
        if part == "log":
            counts = counts_once(parse_fetch(line), updated_since)
            return {name: n for name, n in counts.items() if name.startswith(("documents", "language:", "new_words"))}
        if part == "text" and (one := parse_document(line)).warc and not one.warc.file.startswith(COMMON_CRAWL):
            return {f"flag:{flag}": 1 for flag in one.flags}
    return {}


def _may_hold(text: bytes, takedowns: Takedowns) -> bool:
    """A quick test by substring, which spares parsing most lines if the takedown list is short."""
    if len(takedowns.domains) + len(takedowns.urls) + len(takedowns.captures) > 50:
        return True
    pages = (*takedowns.urls, *(url for url, _ in takedowns.captures))
    return any(name.encode() in text for name in {*takedowns.domains, *map(urls.host, pages)})


def covered_url(line: bytes, part: str, takedowns: Takedowns) -> str | None:
    """The taken-down URL for which a line must be removed, or None if the line may stay."""
    if SUFFIXES[part] == ".tsv.gz":
        return next(filter(takedowns.covers, parse_row(line, 2)), None)
    try:
        row = orjson.loads(line)
        ids = [row.get("id"), row.get("document"), (row.get("warc") or {}).get("record_id")]
        stays = part == "log" and not (row.get("warc") or row.get("document"))
        is_covered = takedowns.covers(row["url"]) or any((row["url"], one) in takedowns.captures for one in ids)
        return row["url"] if is_covered and not stays else None
    except (ValueError, KeyError, AttributeError, TypeError):
        return None


def _remainder(line: bytes, part: str) -> bytes:
    """What replaces a removed line. Only the log keeps one, since `history` must list every request."""
    if part != "log":
        return b""
    return fetch_line(replace(parse_fetch(line), warc=None, document="", links=0, language="", reason=FORGOTTEN_REASON))


def _search_warc(path: Path, takedowns: Takedowns, found: Holdings) -> None:
    try:
        rows = [row for row in cdxj.read_index(path) if takedowns.covers_capture(row["url"], None)]
        covered = [row["url"] for row in rows if takedowns.covers(row["url"]) or _is_withdrawn(path, row, takedowns)]
    except (FileNotFoundError, ValueError, KeyError):
        records = _records(path, found)
        covered = [url for url, place, line in records if line and takedowns.covers_capture(url, place.record_id)]
    for url in covered:
        found.add("warc", url)


def _is_withdrawn(path: Path, row: dict[str, str], takedowns: Takedowns) -> bool:
    """An index has no record ids, so the record is read. If it is blank, a crash has left the index behind."""
    record = record_at(path, int(row["offset"]))
    return record is not None and (not record.url or takedowns.covers_capture(row["url"], record.id))


def _erase_records(path: Path, takedowns: Takedowns, removed: Holdings) -> None:
    """Blanks a WARC's taken-down records. The index is replaced last, so a run after a crash still finds them."""
    gaps, index = [], []
    for url, place, line in _records(path, removed):
        if takedowns.covers_capture(url, place.record_id):
            gaps.append(place)
        elif line:
            index.append(line)
    if gaps:
        blank_records(path, gaps)
    cdxj.write_index(path, index)


def blank_records(path: Path, places: Iterable[WarcPlace], is_gzip: bool = True, is_arc: bool = False) -> None:
    """Replaces an archive with a copy that has a blank record in each of these places."""
    with replacing(path) as stream, path.open("rb") as original:
        shutil.copyfileobj(original, stream, 1 << 20)
        for place in places:
            stream.seek(place.offset)
            stream.write(blank_record(place.length, is_gzip, is_arc))


def _records(path: Path, found: Holdings) -> Iterator[tuple[str, WarcPlace, bytes]]:
    """Each record's URL, place and index line."""
    if not (stream := open_part_file(path)):
        return
    with stream:
        for stored in cdxj.scan(stream, path.name):
            if not isinstance(stored, Damage):
                record, place = stored
                yield urls.canonical(record.url) or "", replace(place, record_id=record.id), cdxj.record_line(*stored)
            elif path not in found.damaged and path.suffix == ".gz":
                found.damaged.append(path)


def blank_record(length: int, is_gzip: bool = True, is_arc: bool = False) -> bytes:
    """A record of spaces of exactly `length` bytes. If gzipped, it is one member, stored without compression."""
    blocks = -(-length // _STORED_BLOCK_BYTES)
    size = length - 18 - 5 * blocks if is_gzip else length  # less gzip's header and trailer, and each block's header
    width, end = len(str(size)), b"\n" if is_arc else RECORD_END
    head = (
        "forgotten:- 0.0.0.0 19700101000000 text/plain "
        if is_arc
        else f"WARC/1.1\r\nWARC-Type: metadata\r\nWARC-Record-ID: {new_record_id()}\r\n"
        f"WARC-Date: {now()}\r\nContent-Length: "
    ).encode()
    spaces = size - len(head) - width - 2 * len(end)
    if spaces < 0:
        raise UserError(f"{length} bytes of a WARC are too few to be blanked. Restore its file, or move it away.")
    record = head + str(spaces).zfill(width).encode() + end + b" " * spaces + end
    if not is_gzip:
        return record
    member = [b"\x1f\x8b\x08\0\0\0\0\0\0\xff"]
    for number in range(blocks):
        block = record[number * _STORED_BLOCK_BYTES : (number + 1) * _STORED_BLOCK_BYTES]
        member += [struct.pack("<?HH", number == blocks - 1, len(block), len(block) ^ 0xFFFF), block]
    return b"".join([*member, struct.pack("<II", zlib.crc32(record), len(record))])
