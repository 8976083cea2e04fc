"""A file's bytes as one stream, whether it is plain, one gzip member, or a member for each record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from isal import isal_zlib

from tldcrawl.archive.gzip_members import GZIP_WBITS, InflateError

_PLAIN_BYTES = 1 << 18
_GZIP_BYTES = 1 << 14  # deflate expands at most 1,032 times, so a piece stays under 17 MB
_SLACK_BYTES = 16


class DamageError(Exception):
    """What is wrong with a record."""


class GzipDamageError(DamageError):
    """The stream cannot go on in this member."""


@dataclass(frozen=True, slots=True)
class _Piece:
    data: bytes
    offset: int  # in the file: of the piece if it is plain, else of its member
    starts_member: bool = False
    member_end: int = 0  # set on a member's last piece, after its checksum has been found right


class Unpacked:
    def __init__(self, stream: BinaryIO, is_gzip: bool, offset: int) -> None:
        self._stream, self._is_gzip = stream, is_gzip
        self._pieces = self._gzip_pieces(offset) if is_gzip else self._plain_pieces(offset)
        self._piece, self._at = _Piece(b"", offset), 0
        self.member_offset = offset  # of the member that is being inflated

    @property
    def offset(self) -> int:
        """Where the next byte is in the file, or its member."""
        return self._piece.offset if self._is_gzip else self._piece.offset + self._at

    @property
    def is_seekable(self) -> bool:
        """Whether a stream opened at `offset` would start with the next byte."""
        return not self._is_gzip or (self._piece.starts_member and not self._at)

    def has_more(self) -> bool:
        while self._at >= len(self._piece.data):
            if not (piece := next(self._pieces, None)):
                return False
            self._piece, self._at = piece, 0
        return True

    def readline(self, limit_bytes: int) -> bytes:
        line = b""
        while len(line) < limit_bytes and not line.endswith(b"\n") and self.has_more():
            stop = self._at + limit_bytes - len(line)
            line += self._take((self._piece.data.find(b"\n", self._at, stop) + 1 or stop) - self._at)
        return line

    def read(self, length: int, keep_bytes: int) -> bytes:
        """Passes over `length` bytes and gives the first `keep_bytes` of them."""
        kept = []
        while length:
            if not self.has_more():
                raise DamageError("the file ends inside a record")
            data = self._take(length)
            length -= len(data)
            if keep_bytes > 0:
                kept.append(data[:keep_bytes])
                keep_bytes -= len(data)
        return b"".join(kept)

    def end_record(self) -> tuple[bool, int]:
        """Passes the blank lines after a record. Gives whether it ended as a record should, and where, if known."""
        newlines = 0
        while True:
            if self._piece.member_end and len(self._piece.data) - self._at <= _SLACK_BYTES:
                rest = self._piece.data[self._at :]
                is_counted_short = not newlines and rest.endswith(b"\n\r\n")  # by a few bytes, as some tools do
                if is_counted_short or not rest.strip():
                    self._at += len(rest)
                    return True, self._piece.member_end
            if self._at >= len(self._piece.data):
                if not (piece := next(self._pieces, None)):
                    return True, self.offset
                self._piece, self._at = piece, 0
            elif self._piece.data[self._at] in b"\r\n":
                newlines += self._take(1) == b"\n"
            else:
                return newlines > 0, 0 if self._is_gzip else self.offset

    def _take(self, limit_bytes: int) -> bytes:
        data = self._piece.data[self._at : self._at + limit_bytes]
        self._at += len(data)
        return data

    def _plain_pieces(self, offset: int) -> Iterator[_Piece]:
        self._stream.seek(offset)
        while data := self._stream.read(_PLAIN_BYTES):
            yield _Piece(data, offset)
            offset += len(data)

    def _gzip_pieces(self, offset: int) -> Iterator[_Piece]:
        self._stream.seek(offset)
        block = b""
        while block := block or self._stream.read(_GZIP_BYTES):
            self.member_offset = start = offset
            inflater, is_first = isal_zlib.decompressobj(GZIP_WBITS), True
            while not inflater.eof:
                if not (block := block or self._stream.read(_GZIP_BYTES)):
                    raise GzipDamageError("the file ends inside a record")
                try:
                    data = inflater.decompress(block)
                except InflateError:
                    raise GzipDamageError("the gzip data is corrupt") from None
                offset += len(block) - len(inflater.unused_data)
                block = inflater.unused_data
                yield _Piece(data, start, is_first, offset if inflater.eof else 0)
                is_first = is_first and not data
