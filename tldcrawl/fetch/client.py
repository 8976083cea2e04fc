"""The HTTP client: one GET on one connection, keeping the request as it was sent and the response as it came.

Scrapy's own handlers send a request again when a kept connection drops, and hide the order and spelling of headers.
Here no connection is kept and nothing is sent twice, because every request needs its own lease.
"""

from __future__ import annotations

import asyncio
import socket
import ssl
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

import aiohappyeyeballs

from tldcrawl import urls
from tldcrawl.fetch.errors import Fault, FetchError
from tldcrawl.fetch.proxies import Proxy
from tldcrawl.fetch.tls import TlsSessions, TlsStream
from tldcrawl.http.messages import BodyReader, Head, head_length, header_lines, parse_head

MAX_HEAD_BYTES = 256 * 1024
_READ_BYTES = 256 * 1024
_MAX_INTERIM_RESPONSES = 10
_NEXT_ADDRESS_SECONDS = 0.25  # RFC 8305
_NO_LINGER = struct.pack("ii", 1, 0)
# These say which site is asked and where the request ends, so only the client sets them.
_OWN_HEADERS = ("host", "connection", "content-length", "transfer-encoding", "proxy-authorization")


_proxy_tls = cache(ssl.create_default_context)  # a proxy is sent a password, so its certificate is checked


class HttpClient:
    """One GET on one connection. Call `connect`, `send`, `read_head` and `read_body`, and always `close`."""

    def __init__(self, url: str, proxy: Proxy | None = None, tls_sessions: TlsSessions | None = None) -> None:
        self.address = ""  # the one that it is connected to; empty behind a proxy
        self._url, self._proxy, self._tls_sessions = url, proxy, tls_sessions or TlsSessions()
        self._is_https = url.startswith("https:")
        self._authority = url.split("/", 3)[2]
        self._login = [("Proxy-Authorization", proxy.authorization)] if proxy and proxy.authorization else []
        self._buffer = bytearray()
        self._writer: asyncio.StreamWriter | None = None
        self._tls: TlsStream | None = None
        self._has_failed = False  # the connection ended with an error
        self._is_answered = False

    async def connect(self, addresses: Sequence[str] = ()) -> None:
        """To the proxy, or else to the first of the addresses that accepts."""
        host = urls.host(self._url)
        port = int(self._authority[len(host) + 1 :] or (443 if self._is_https else 80))
        if proxy := self._proxy:
            tls = _proxy_tls() if proxy.uses_tls else None
            self._reader, self._writer = await asyncio.open_connection(
                proxy.host, proxy.port, ssl=tls, limit=_READ_BYTES
            )
            if self._is_https:
                lines = header_lines([("Host", f"{host}:{port}"), *self._login])
                self._writer.write(f"CONNECT {host}:{port} HTTP/1.1\r\n{lines}\r\n".encode())
                if (status := (await self.read_head()).status) != 200:
                    raise FetchError(Fault.UNANSWERED, f"proxy answered {status}")
        else:
            places = [
                (socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port))
                for address in addresses
            ]
            connected = await aiohappyeyeballs.start_connection(places, happy_eyeballs_delay=_NEXT_ADDRESS_SECONDS)
            self._reader, self._writer = await asyncio.open_connection(sock=connected, limit=_READ_BYTES)
            self.address = (self._writer.get_extra_info("peername") or addresses)[0]
        if self._is_https:
            stream = TlsStream(self._reader, self._writer, host, self._tls_sessions)
            await stream.handshake()
            self._tls = stream

    def send(self, headers: Sequence[tuple[str, str]]) -> bytes:
        """Gives the request as the site receives it, so never with a proxy's password."""
        assert self._writer
        self._is_answered = False  # a proxy may have answered CONNECT
        given = (header for header in headers if header[0].strip().lower() not in _OWN_HEADERS)
        lines = header_lines([("Host", self._authority), *given, ("Connection", "close")])
        request = f"GET {urls.path_and_query(self._url)} HTTP/1.1\r\n{lines}\r\n".encode("latin-1")
        if self._proxy and not self._is_https:
            self._writer.write(f"GET {self._url} HTTP/1.1\r\n{lines}{header_lines(self._login)}\r\n".encode("latin-1"))
        else:
            (self._tls or self._writer).write(request)
        return request

    async def read_head(self) -> Head:
        for _ in range(_MAX_INTERIM_RESPONSES):
            while (length := head_length(self._buffer)) is None and (data := await self._receive()):
                self._buffer += data
                if len(self._buffer) > MAX_HEAD_BYTES and head_length(self._buffer) is None:
                    raise FetchError(Fault.UNANSWERED, "headers too long")
            head = parse_head(self._buffer[:length])
            # A head that ends with the connection is enough for a redirect or an error, but a page has been cut off.
            if not self._buffer or (head and length is None and head.status < 300):
                raise FetchError(Fault.UNANSWERED, "connection closed")
            if head is None:
                break
            del self._buffer[:length]
            if head.status >= 200:
                self._is_answered = True
                return head
        raise FetchError(Fault.UNANSWERED, "not HTTP")

    async def read_body(self, reader: BodyReader, limit_bytes: int) -> str:
        """Fills the reader. Gives why the body is cut, `length` or `disconnect`, or the empty string if it is whole."""
        reader.feed(self._buffer)
        while not (reader.is_whole or reader.is_broken or len(reader.body) > limit_bytes):
            if not (data := await self._receive()):
                return "" if reader.ends_at_close and not self._has_failed else "disconnect"
            reader.feed(data)
        if len(reader.body) > limit_bytes:
            del reader.body[limit_bytes:]
            return "length"
        return "" if reader.is_whole else "disconnect"

    def close(self) -> None:
        """An unanswered connection is reset. Otherwise the kernel would go on sending the request, and once a dead
        route came back the site would get it after its lease had ended."""
        if not self._writer:
            return
        if not self._is_answered:
            with suppress(OSError, AttributeError):  # it is closed already
                self._writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
        elif self._tls and not self._has_failed:
            self._tls.keep_session()
        self._writer.transport.abort()

    async def _receive(self) -> bytes:
        """Empty once the connection has ended, however it did."""
        try:
            return await (self._tls.read() if self._tls else self._reader.read(_READ_BYTES))
        except OSError:
            self._has_failed = True
            return b""
