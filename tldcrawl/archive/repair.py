"""Finishing the files that a killed worker left open, and mending finished ones that were torn later."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from isal import isal_zlib

from tldcrawl.archive import cdxj
from tldcrawl.archive.folder import SUFFIXES, finished_path, open_files, part_files
from tldcrawl.archive.gzip_members import (
    GZIP_MAGIC,
    GZIP_WBITS,
    Damage,
    InflateError,
    Member,
    MemberWriter,
    members_and_damage,
    whole_members,
)
from tldcrawl.archive.warc import parse_record
from tldcrawl.durable import is_still_at, rename, replacing, rewriting
from tldcrawl.records import WarcPlace


def repair(folder: Path) -> int:
    """Cuts each open file whose lock is free to its whole records, indexes and renames it. Gives their number."""
    return sum(_adopt(path, part) for part in SUFFIXES for path in open_files(folder, part))


def _adopt(path: Path, part: str) -> bool:
    try:
        stream = path.open("r+b")
    except FileNotFoundError:
        return False
    with stream:
        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        if not is_still_at(stream, path):
            return False
        finished = finished_path(path)
        if part == "warc":
            lines, end = cdxj.scan(stream, finished.name)
        else:
            end = max((member.end for member in whole_members(stream)), default=0)
        if not end:
            path.unlink()
            return True
        stream.truncate(end)
        os.fsync(stream.fileno())
        if part == "warc":
            cdxj.write_index(finished, lines)
        rename(path, finished)
    return True


def repair_finished(folder: Path) -> Iterator[str]:
    """Mends what a bad copy or disk did to finished files, and says what it changed. It reads every one."""
    with rewriting(folder):
        for part in SUFFIXES:
            for path in part_files(folder, part):
                changes = _mend_warc(path) if part == "warc" else _mend_lines(path)
                yield from (f"{path.relative_to(folder)}: {change}" for change in changes)


def _mend_warc(path: Path) -> Iterator[str]:
    """Damage before a sound record stays, since cutting it out would move that record."""
    lines, tail = [], None
    with path.open("rb") as stream:
        for member in members_and_damage(stream):
            if isinstance(member, Damage):
                tail = member.offset if member.is_tail else None
                continue
            with suppress(ValueError):
                place = WarcPlace(path.name, member.offset, member.length)
                lines.append(cdxj.record_line(parse_record(member.data), place) or b"")
    if not path.stat().st_size:
        cdxj.index_path(path).unlink(missing_ok=True)
        path.unlink()
        yield "removed, since it was empty"
    elif tail != 0:  # else it may be another kind of file, of which nothing would be left
        if tail:
            os.truncate(path, tail)
            yield f"cut to its whole records, at offset {tail}"
        if not cdxj.is_current(path, lines):
            cdxj.write_index(path, lines)
            yield "index rebuilt"


def _mend_lines(path: Path) -> Iterator[str]:
    with path.open("rb") as stream:
        if not any(isinstance(member, Damage) for member in members_and_damage(stream)):
            return
        stream.seek(0)
        if stream.read(2) != GZIP_MAGIC[:2]:
            return
        with replacing(path) as mended, MemberWriter(mended) as writer:
            for member in members_and_damage(stream):
                if isinstance(member, Member):
                    writer.write(member.data)
                elif member.is_tail:
                    stream.seek(member.offset)
                    writer.write(_lines_of_torn_member(stream.read()))
    yield "rewritten with its sound lines"


def _lines_of_torn_member(member: bytes) -> bytes:
    try:
        text = isal_zlib.decompressobj(GZIP_WBITS).decompress(member)
    except InflateError:
        return b""
    return text[: text.rfind(b"\n") + 1]
