"""One GET on one connection, keeping what an archive needs: the request as sent, the reason phrase, the headers in
their order, and the body as it came. It reads what browsers read, such as bare line feeds and folded headers.

No connection is kept or reused, and nothing is sent twice: every request needs its own lease.
"""

from __future__ import annotations

import asyncio
import re
import ssl
from dataclasses import dataclass, field

from tldcrawl import urls
from tldcrawl.crawl.worker.attempt import Fault, FetchError
from tldcrawl.fetch.dns import Route

MAX_HEAD_BYTES = 256 * 1024
_READ_BYTES = 256 * 1024
_MAX_INTERIM_RESPONSES = 10
_STATUS_LINE = re.compile(r"\s*(HTTP/\d(?:\.\d)?) +([1-9]\d\d)\b ?(.*)", re.IGNORECASE)
_CHUNK_SIZE = re.compile(rb"\s*([0-9a-fA-F]{1,15})[ \t]*(?:;.*)?\r?\n")
_CHUNK_SIZE_START = re.compile(rb"\s{0,8}[0-9a-fA-F]{0,15}[ \t]{0,8}(?:;[^\n]{0,4000})?\r?")
_HEAD_END = re.compile(rb"\n\r?\n")


def tolerant_tls() -> ssl.SSLContext:
    """We only read public pages, and small sites often have expired certificates or old servers."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.options |= 0x4  # OP_LEGACY_SERVER_CONNECT, which Python names only from 3.12
    return context


@dataclass(slots=True)
class Head:
    protocol: str
    status: int
    reason: str
    headers: list[tuple[str, str]] = field(default_factory=list)

    def value(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")


class Wire:
    """Call `connect`, `send`, `read_head` and `read_body`, and always `close`."""

    def __init__(self, url: str, route: Route, tls: ssl.SSLContext) -> None:
        self.body = bytearray()
        self._url, self._route, self._tls = url, route, tls
        self._is_https = url.startswith("https:")
        self._authority = url.split("/", 3)[2]
        self._buffer = bytearray()
        self._writer: asyncio.StreamWriter | None = None

    async def connect(self) -> None:
        proxy, host = self._route.proxy, urls.host(self._url)
        port = int(self._authority[len(host) + 1 :] or (443 if self._is_https else 80))
        place = (proxy.host, proxy.port) if proxy else (self._route.address, port)
        tls = self._tls if proxy and proxy.uses_tls else None
        self._reader, self._writer = await asyncio.open_connection(*place, ssl=tls, limit=_READ_BYTES)
        if proxy and self._is_https:
            target = f"{host}:{port}"
            self._writer.write(f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{proxy.authorization}\r\n".encode())
            if (status := (await self.read_head()).status) != 200:
                raise FetchError(Fault.UNANSWERED, f"proxy answered {status}")
        if self._is_https:
            await self._writer.start_tls(self._tls, server_hostname=host.strip("[]."))

    def send(self, header_lines: bytes) -> bytes:
        """Gives the request as the site receives it, so never with a proxy's password."""
        assert self._writer
        rest = b" HTTP/1.1\r\nHost: %s\r\n%sConnection: close\r\n" % (self._authority.encode(), header_lines)
        request = b"GET %s%s\r\n" % (urls.path_and_query(self._url).encode(), rest)
        if (proxy := self._route.proxy) and not self._is_https:
            self._writer.write(b"GET %s%s%s\r\n" % (self._url.encode(), rest, proxy.authorization.encode()))
        else:
            self._writer.write(request)
        return request

    async def read_head(self) -> Head:
        for _ in range(_MAX_INTERIM_RESPONSES):
            while not (end := _HEAD_END.search(self._buffer)):
                if len(self._buffer) > MAX_HEAD_BYTES:
                    raise FetchError(Fault.UNANSWERED, "headers too long")
                if not await self._fill():
                    raise FetchError(Fault.UNANSWERED, "not HTTP" if self._buffer else "connection closed")
            head = parse_head(self._take(end.end()))
            if head.status >= 200:
                return head
        raise FetchError(Fault.UNANSWERED, "not HTTP")

    async def read_body(self, head: Head, limit_bytes: int) -> str:
        """Fills `body`. Gives why it is cut, `length` or `disconnect`, or the empty string if it is whole."""
        if head.status in (204, 304):
            return ""
        wanted = limit_bytes + 1  # one more shows whether there is more
        length = head.value("content-length").partition(",")[0].strip()
        if "chunked" in head.value("transfer-encoding").lower():
            is_whole = await self._read_chunks(wanted)
        elif re.fullmatch(r"[0-9]{1,18}", length):
            is_whole = await self._read(min(int(length), wanted))
        else:
            is_whole = await self._read_to_end(wanted)
        if len(self.body) > limit_bytes:
            del self.body[limit_bytes:]
            return "length"
        return "" if is_whole else "disconnect"

    def close(self) -> None:
        if self._writer:
            self._writer.transport.abort()

    async def _read_chunks(self, wanted: int) -> bool:
        while len(self.body) < wanted:
            while not (size := _CHUNK_SIZE.match(self._buffer, 0, 4096)):
                if _CHUNK_SIZE_START.fullmatch(self._buffer):
                    if not await self._fill():
                        return False
                elif self.body:
                    return False
                else:  # some servers announce chunks and send none
                    return await self._read_to_end(wanted)
            if not (count := int(size[1], 16)):
                return True
            self._take(size.end())
            if not await self._read(min(count, wanted - len(self.body))):
                return False
        return True

    async def _read_to_end(self, wanted: int) -> bool:
        return await self._read(wanted) or self._reader.exception() is None

    async def _read(self, count: int) -> bool:
        """Moves bytes to the body. False if the connection ends first."""
        while count:
            if not self._buffer and not await self._fill():
                return False
            piece = self._take(count)
            self.body += piece
            count -= len(piece)
        return True

    async def _fill(self) -> bool:
        try:
            data = await self._reader.read(_READ_BYTES)
        except OSError:
            return False
        self._buffer += data
        return bool(data)

    def _take(self, count: int) -> bytearray:
        piece = self._buffer[:count]
        del self._buffer[:count]
        return piece


def parse_head(block: bytes | bytearray) -> Head:
    first, *lines = block.decode("latin-1").replace("\r", "").strip("\n").split("\n")
    if not (match := _STATUS_LINE.match(first)):
        raise FetchError(Fault.UNANSWERED, "not HTTP")
    head = Head(match[1].upper(), int(match[2]), match[3].strip())
    for line in lines:
        if line.startswith((" ", "\t")) and head.headers:
            name, value = head.headers.pop()
            line = f"{name}: {value} " + line.strip(" \t")
        name, colon, value = line.partition(":")
        if colon and name.strip(" \t"):
            head.headers.append((name.strip(" \t"), value.strip(" \t")))
    return head
