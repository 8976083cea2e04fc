"""Gzip members: the unit in which every file of a crawl folder is written, read back and repaired."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, Self, cast

from isal import isal_zlib

GZIP_MAGIC = b"\x1f\x8b\x08"
GZIP_WBITS = 31
InflateError = cast(type[Exception], isal_zlib.error)
MEMBER_BYTES = 1 << 18  # of lines; finding one page inflates one member
_READ_BYTES = 1 << 15


@dataclass(frozen=True, slots=True)
class Member:
    offset: int
    length: int
    data: bytes

    @property
    def end(self) -> int:
        return self.offset + self.length


@dataclass(frozen=True, slots=True)
class Damage:
    offset: int
    is_tail: bool  # no sound member follows it


def compress(data: bytes) -> bytes:
    return isal_zlib.compress(data, 2, GZIP_WBITS)


class MemberWriter:
    """Gathers lines into members. What one call writes stays together."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self._waiting = stream, bytearray()

    def write(self, lines: bytes) -> None:
        self._waiting += lines
        if len(self._waiting) >= MEMBER_BYTES:
            self._flush()

    def _flush(self) -> None:
        self._stream.write(compress(bytes(self._waiting)))
        self._waiting.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._waiting or not self._stream.tell():  # a file of no bytes is not gzip
            self._flush()


def whole_members(stream: BinaryIO, offset: int = 0) -> Iterator[Member]:
    """The members from `offset` to the end of the file, or to the first one that is torn or damaged."""
    stream.seek(offset)
    block = b""
    while True:
        inflater, pieces, length = isal_zlib.decompressobj(GZIP_WBITS), [], 0
        while not inflater.eof:
            if not (block := block or stream.read(_READ_BYTES)):
                return
            try:
                pieces.append(inflater.decompress(block))
            except InflateError:
                return
            length += len(block) - len(inflater.unused_data)
            block = inflater.unused_data
        yield Member(offset, length, b"".join(pieces))
        offset += length


def find(stream: BinaryIO, marker: bytes, offset: int) -> int | None:
    """Where `marker` next occurs in the file, at or after `offset`."""
    while True:
        stream.seek(offset)
        block = stream.read(_READ_BYTES + len(marker) - 1)
        if (found := block.find(marker)) >= 0:
            return offset + found
        if len(block) < len(marker):
            return None
        offset += _READ_BYTES


def members_and_damage(stream: BinaryIO) -> Iterator[Member | Damage]:
    """Accounts for every byte of the file."""
    offset, size = 0, stream.seek(0, os.SEEK_END)
    while offset < size:
        for member in whole_members(stream, offset):
            yield member
            offset = member.end
        if offset < size:
            end = _next_whole_member(stream, offset)
            yield Damage(offset, is_tail=end is None)
            offset = end or size


def _next_whole_member(stream: BinaryIO, offset: int) -> int | None:
    """Where the first sound member after damage at `offset` starts."""
    while (found := find(stream, GZIP_MAGIC, offset + 1)) is not None:
        if next(whole_members(stream, found), None):
            return found
        offset = found
    return None
