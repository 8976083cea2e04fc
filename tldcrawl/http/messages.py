"""The HTTP/1.1 response parser, for the wire and for archives.

It reads what Chromium reads: a little junk before the status line, a status line without its version or code, bare line
feeds, folded headers, and chunking that is announced but not used.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

_STATUS_LINE = re.compile(
    r"\s*+.{0,4}?HTTP[ \t]?(?:/[ \t]?(\d(?:\.\d)?)?[\w.]{0,8})?"
    r"(?:[ \t]+([1-9]\d\d)(?!\d)|(?=(?:[ \t]+OK)?[ \t]*\n))(.*)\n?",
    re.IGNORECASE,
)
_HEAD_END = re.compile(rb"\n\r?\n")
_BLANKS = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
_CHUNK_SIZE = re.compile(rb"\s{0,8}([0-9a-fA-F]{1,32})[ \t]*(?:;[^\n]{0,4000})?\r?\n")
_CHUNK_SIZE_START = re.compile(rb"\s{0,8}[0-9a-fA-F]{0,32}[ \t]{0,8}(?:;[^\n]{0,4000})?\r?")


@dataclass(frozen=True, slots=True)
class Head:
    """A response's status line and headers."""

    protocol: str
    status: int
    reason: str
    headers: tuple[tuple[str, str], ...]  # in their order, read as Latin-1

    def header(self, name: str) -> str:
        """The values of a header, joined by commas. `name` is in lower case."""
        return ",".join(value for key, value in self.headers if key.lower() == name)

    @property
    def is_chunked(self) -> bool:
        return "chunked" in self.header("transfer-encoding").lower()

    @property
    def body_bytes(self) -> int | None:
        """The length of the body, if the head states it."""
        if self.status in (204, 304):
            return 0
        length = self.header("content-length").partition(",")[0].strip()
        return int(length) if re.fullmatch(r"[0-9]{1,18}", length) and not self.is_chunked else None


def head_length(message: bytes | bytearray) -> int | None:
    """Where the body starts, or None if the blank line before it has not come."""
    blanks = _BLANKS.match(message)
    end = _HEAD_END.search(message, blanks.end() if blanks else 0)
    return end.end() if end else None


def parse_head(block: bytes | bytearray) -> Head | None:
    """None if the block does not start with a status line."""
    text = block.decode("latin-1").removeprefix("\xef\xbb\xbf").replace("\r", "")
    if not (line := _STATUS_LINE.match(text)):
        return None
    headers = tuple(parse_headers(text[line.end() :]))
    return Head(f"HTTP/{line[1] or '1.0'}", int(line[2] or 200), line[3].strip(), headers)


def parse_headers(text: str) -> list[tuple[str, str]]:
    """The names and values of header lines. A line that starts with a space goes on from the one before."""
    headers: list[tuple[str, str]] = []
    for line in text.split("\n"):
        if line.startswith((" ", "\t")) and headers:
            name, value = headers.pop()
            line = f"{name}: {value} " + line.strip(" \t")
        name, colon, value = line.partition(":")
        if colon and name.strip(" \t"):
            headers.append((name.strip(" \t"), value.strip(" \t\r")))
    return headers


def header_lines(headers: Iterable[tuple[str, str]]) -> str:
    """Headers as they are sent. No name or value can start a line of its own."""
    return "".join(f"{name}: {value}".replace("\r", " ").replace("\n", " ") + "\r\n" for name, value in headers)


class BodyReader:
    """Takes a body as it arrives, in pieces of any size, and removes its framing."""

    def __init__(self, is_chunked: bool, length: int | None = None) -> None:
        self.body = bytearray()
        self.is_whole = length == 0
        self.is_broken = False  # something else stands where a chunk should start
        self.missing_bytes = length or 0  # of the stated length, or of the chunk under way
        self._is_chunked, self._has_length = is_chunked, length is not None
        self._buffer = bytearray()

    @property
    def ends_at_close(self) -> bool:
        """Whether only the end of the connection marks the end of the body."""
        return not self._is_chunked and not self._has_length

    def feed(self, data: bytes | bytearray) -> None:
        self._buffer += data
        while self._buffer and not self.is_whole and not self.is_broken:
            if self.missing_bytes or self.ends_at_close:
                piece = self._buffer[: self.missing_bytes or None]
                del self._buffer[: len(piece)]
                self.body += piece
                self.missing_bytes = max(self.missing_bytes - len(piece), 0)
                self.is_whole = self._has_length and not self.missing_bytes
            elif size := _CHUNK_SIZE.match(self._buffer):
                self.missing_bytes = int(size[1], 16)
                self.is_whole = not self.missing_bytes
                del self._buffer[: size.end()]
            elif _CHUNK_SIZE_START.fullmatch(self._buffer):
                return
            else:
                self.is_broken = self._is_chunked = bool(self.body)  # some servers announce chunks and send none


def without_chunking(stored: bytes) -> bytes:
    """An archived body. Some tools remove the chunking but keep its header, so a body that is not chunked stays."""
    reader = BodyReader(is_chunked=True)
    reader.feed(stored)
    return stored if reader.is_broken or not (reader.body or reader.is_whole) else bytes(reader.body)
