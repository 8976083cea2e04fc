"""Whether a crawl folder is whole: each file on its own, then what the files say of each other."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import xxhash

from tldcrawl.durable import is_locked
from tldcrawl.errors import UserError
from tldcrawl.folder import layout
from tldcrawl.folder.forget import covered_url
from tldcrawl.folder.log import parse_fetch
from tldcrawl.folder.lookup import read_capture
from tldcrawl.folder.takedowns import Takedowns, read_takedowns
from tldcrawl.records import Capture, WarcPlace
from tldcrawl.warc import cdxj
from tldcrawl.warc.gzip_members import Damage, members_and_damage
from tldcrawl.warc.open_files import OPEN, finished_path, open_part_file
from tldcrawl.warc.records import Record, has_right_digests, parse_record

EXAMPLES = 5  # of each kind of fault in one file


@dataclass
class Findings:
    """About one file or a whole folder. Records are known by hashes, 8 bytes each."""

    counts: Counter[str] = field(default_factory=Counter)  # records or lines, by part
    faults: list[str] = field(default_factory=list)
    being_written: int = 0
    can_be_repaired: bool = False
    holds_forgotten: bool = False
    has: array[int] = field(default_factory=partial(array, "Q"))
    needs: array[int] = field(default_factory=partial(array, "Q"))


Map = Callable[[Callable[[Path], Findings], list[Path], str], Iterable[Findings]]


def verify(
    folder: Path,
    map_files: Map = lambda function, paths, label: map(function, paths),
    link_targets: Callable[[Capture], list[str]] = lambda capture: [],
) -> Findings:
    """The parts are read in the reverse of the order of writing, so a running crawl shows no false gaps.

    `link_targets` reads a page's links anew, to tell those that a takedown has removed from those that are lost.
    """
    takedowns, total = read_takedowns(folder), Findings()
    needs: list[tuple[Path, str, array[int]]] = []
    for part in reversed(layout.SUFFIXES):
        paths = layout.all_files(folder, part)
        results = map_files(partial(_check_file, part, takedowns), paths, f"Files checked in {part}/")
        for path, found in zip(paths, results, strict=True):
            total.counts += found.counts
            total.faults += [f"{path.relative_to(folder)}: {fault}" for fault in found.faults]
            total.being_written += found.being_written
            total.can_be_repaired |= found.can_be_repaired
            total.holds_forgotten |= found.holds_forgotten
            total.has += found.has
            needs.append((path, part, found.needs))
    present = np.sort(np.append(np.asarray(total.has, np.uint64), np.iinfo(np.uint64).max))
    for path, part, hashes in needs:
        wanted = np.asarray(hashes, np.uint64)
        if missing := set(wanted[present[np.searchsorted(present, wanted)] != wanted].tolist()):
            if part == "log" and takedowns:
                missing -= set(_links_taken_down(folder, path, takedowns, missing, link_targets))
            gaps = _name_gaps(path, part, takedowns, missing)
            total.faults += [f"{path.relative_to(folder)}: {gap}" for gap in _some(gaps)]
    for index in sorted((folder / "warc").rglob("[!.]*.cdxj")):
        warc = index.with_suffix(layout.SUFFIXES["warc"])
        if not warc.with_name(warc.name + OPEN).exists() and not warc.exists():
            total.faults.append(f"{index.relative_to(folder)}: its WARC is missing")
    return total


def _check_file(part: str, takedowns: Takedowns, path: Path) -> Findings:
    found = Findings()
    if path.name.endswith(OPEN):
        if is_locked(path) or not path.exists():
            found.being_written = 1
        else:
            found.faults.append("left open by a worker that was killed")
            found.can_be_repaired = True
    if part == "warc":
        _check_warc(path, takedowns, found)
    else:
        _check_lines(path, part, takedowns, found)
    if found.holds_forgotten:
        found.faults.append("still holds something that was forgotten")
    return found


def _check_warc(path: Path, takedowns: Takedowns, found: Findings) -> None:
    if not (stream := open_part_file(path)):
        return
    is_finished, index, faults = not path.name.endswith(OPEN), [], []
    with stream:
        for member in members_and_damage(stream):
            if isinstance(member, Damage):
                if is_finished:
                    faults.append(f"{'torn' if member.is_tail else 'damaged'} at offset {member.offset}")
                    found.can_be_repaired |= member.is_tail
                continue
            place = WarcPlace(finished_path(path).name, member.offset, member.length)
            try:
                record = parse_record(member.data)
            except ValueError:
                faults.append(f"not one whole record at offset {member.offset}")
                continue
            if not has_right_digests(record):
                faults.append(f"wrong digest at offset {member.offset}, of {record.url or record.kind}")
            if line := cdxj.record_line(record, place):
                index.append(line)
            _note_record(record, place, takedowns, found)
    found.faults += _some(faults)
    if is_finished and not path.stat().st_size:
        found.faults.append("is empty")
        found.can_be_repaired = True
    elif is_finished and not cdxj.is_current(path, index):
        found.faults.append("its index does not match it" if cdxj.index_path(path).exists() else "has no index")
        found.can_be_repaired = True


def _note_record(record: Record, place: WarcPlace, takedowns: Takedowns, found: Findings) -> None:
    found.counts["warc"] += 1
    found.has.append(_place_hash(place))
    found.holds_forgotten |= takedowns.covers_capture(record.url, record.id)


def _check_lines(path: Path, part: str, takedowns: Takedowns, found: Findings) -> None:
    faults, previous, number = [], "", 0
    try:
        for number, line in enumerate(layout.read_lines(path), 1):
            try:
                has = _provides(line, part)
                found.needs.extend(key for key, _ in _needs(line, part, path, takedowns))
            except (ValueError, KeyError, TypeError, AttributeError):
                faults.append(f"line {number} cannot be read")
                continue
            if has and has != previous:
                found.has.append(_hash(has))
            previous = has
            found.holds_forgotten |= bool(takedowns and covered_url(line, part, takedowns))
    except UserError:
        faults.append(f"torn or damaged after line {number}")
        found.can_be_repaired = True
    found.counts[part] += number
    found.faults += _some(faults)


def _provides(line: bytes, part: str) -> str:
    if part == "text":
        return f"document {layout.parse_document(line).id}"
    if part != "log" and b"\t" not in line:
        raise ValueError
    return f"links {layout.parse_row(line, 1)[0]}" if part == "links" else ""


def _needs(line: bytes, part: str, path: Path, takedowns: Takedowns) -> Iterator[tuple[int, str]]:
    """What a line says is stored elsewhere in the folder, and the words for its absence."""
    if part == "text" and not path.name.startswith(layout.INGESTED):
        document = layout.parse_document(line)
        if document.warc and not takedowns.covers(document.url):
            yield _place_hash(document.warc), f"the WARC record of {document.url} is missing"
    if part != "log" or takedowns.covers((fetch := parse_fetch(line)).url):
        return
    if fetch.warc:
        yield _place_hash(fetch.warc), f"the WARC record of {fetch.url} is missing"
    if fetch.document:
        yield _hash(f"document {fetch.document}"), f"the document of {fetch.url} is missing"
    if fetch.links:
        yield _hash(f"links {fetch.url}"), f"the links of {fetch.url} are missing"


def _links_taken_down(
    folder: Path, log: Path, takedowns: Takedowns, missing: set[int], link_targets: Callable[[Capture], list[str]]
) -> Iterator[int]:
    """Those of `missing` that stand for the links of a page which links only to what was forgotten."""
    with suppress(UserError):  # damage has been reported
        for line in layout.read_lines(log):
            with suppress(UserError, ValueError, KeyError, TypeError, AttributeError):
                fetch = parse_fetch(line)
                if fetch.warc and fetch.links and (key := _hash(f"links {fetch.url}")) in missing:
                    targets = link_targets(read_capture(folder, fetch.warc))
                    if targets and all(map(takedowns.covers, targets)):
                        yield key


def _name_gaps(path: Path, part: str, takedowns: Takedowns, missing: set[int]) -> list[str]:
    gaps: list[str] = []
    try:
        for line in layout.read_lines(path):
            try:
                gaps += [words for key, words in _needs(line, part, path, takedowns) if key in missing]
            except (ValueError, KeyError, TypeError, AttributeError):
                continue
    except UserError:
        pass  # the damage has been reported
    return gaps


def _some(faults: list[str]) -> list[str]:
    more = len(faults) - EXAMPLES
    return faults[:EXAMPLES] + ([f"and {more:,} more such faults"] if more > 0 else [])


def _place_hash(place: WarcPlace) -> int:
    return _hash(f"{place.file.rpartition('/')[2]} {place.offset} {place.length}")


def _hash(text: str) -> int:
    return xxhash.xxh3_64_intdigest(text.encode("utf-8", "replace"))
