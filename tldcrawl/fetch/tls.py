"""TLS to a site, over a connection that is already open.

It uses pyOpenSSL, as Scrapy does, and not the standard library. Every request pays for a handshake, and with the
OpenSSL 3.0 of most Linux systems that takes three times as long as with the one that pyOpenSSL brings.
"""

from __future__ import annotations

import asyncio
import ssl
from collections import OrderedDict
from contextlib import suppress
from functools import cache
from typing import Any

from OpenSSL import SSL

from tldcrawl.fetch.dns import literal_address

_READ_BYTES = 256 * 1024
_RECORD_BYTES = 16 * 1024  # the most that a TLS record holds
_KEPT_SESSIONS = 2000  # each holds its site's certificates
_GROUPS = b"X25519:P-256:P-384:P-521:X448"  # a key is sent for the first, and for another if the server asks


@cache
def _context() -> SSL.Context:
    """We only read public pages, and small sites often have expired certificates or old servers."""
    context = SSL.Context(SSL.TLS_CLIENT_METHOD)
    context.set_verify(SSL.VERIFY_NONE)
    context.set_min_proto_version(SSL.TLS1_VERSION)
    context.set_cipher_list(b"DEFAULT:@SECLEVEL=0")
    context.set_options(SSL.OP_ALL | SSL.OP_LEGACY_SERVER_CONNECT)
    _offer_groups(context)
    return context


def _offer_groups(context: Any) -> None:
    """OpenSSL's own choice of keys more than doubles a handshake's CPU time. pyOpenSSL has no method for this."""
    with suppress(AttributeError):
        SSL._lib.SSL_CTX_set1_curves_list(context._context, _GROUPS)  # type: ignore[attr-defined]


class TlsSessions:
    """The latest sites' TLS sessions. To resume one spares the site a signature, and both ends its certificates."""

    def __init__(self) -> None:
        self._by_host: OrderedDict[str, SSL.Session] = OrderedDict()

    def take(self, host: str) -> SSL.Session | None:
        """Each is used once, so after a handshake that fails the next starts afresh."""
        return self._by_host.pop(host, None)

    def keep(self, host: str, session: SSL.Session) -> None:
        self._by_host[host] = session
        if len(self._by_host) > _KEPT_SESSIONS:
            self._by_host.popitem(last=False)


class TlsStream:
    """TLS over an open connection. Call `handshake` first. A failure raises ssl.SSLError, which is an OSError."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, host: str, sessions: TlsSessions
    ) -> None:
        self._reader, self._writer, self._host, self._sessions = reader, writer, host, sessions
        self._tls = SSL.Connection(_context(), None)
        if literal_address(host) != host.strip("[]"):  # an IP address is no server name (RFC 6066)
            self._tls.set_tlsext_host_name(host.rstrip(".").encode())
        if session := sessions.take(host):
            self._tls.set_session(session)
        self._tls.set_connect_state()
        self._failure: SSL.Error | None = None

    async def handshake(self) -> None:
        while True:
            try:
                self._tls.do_handshake()
                return self._flush()
            except SSL.WantReadError:
                if not await self._exchange():
                    raise ConnectionResetError("closed during the TLS handshake") from None
            except SSL.Error as error:
                raise ssl.SSLError(str(error)) from None

    def write(self, data: bytes) -> None:
        try:
            self._tls.sendall(data)
        except SSL.Error as error:
            raise ssl.SSLError(str(error)) from None
        self._flush()

    async def read(self) -> bytes:
        """Empty once the site has closed the connection. Many do so without TLS's own closing message."""
        while not (data := self._decrypted()):
            if isinstance(self._failure, SSL.ZeroReturnError):
                break
            if self._failure:
                raise ssl.SSLError(str(self._failure))
            if not await self._exchange():
                break
        return data

    def keep_session(self) -> None:
        """Call it at the end of an exchange that went well, since a site's ticket comes after the handshake."""
        self._tls.set_shutdown(SSL.SENT_SHUTDOWN)  # or OpenSSL takes the session for a bad one
        if session := self._tls.get_session():
            self._sessions.keep(self._host, session)

    def _decrypted(self) -> bytes:
        """All the records that have arrived, up to a failure or the closing message."""
        records = []
        try:
            while not self._failure:
                records.append(self._tls.recv(_RECORD_BYTES))
        except SSL.WantReadError:
            pass
        except SSL.Error as error:
            self._failure = error.with_traceback(None)
        return b"".join(records)

    async def _exchange(self) -> bool:
        """Sends what TLS has to say, and waits for more from the site. False if the connection has ended."""
        self._flush()
        if data := await self._reader.read(_READ_BYTES):
            self._tls.bio_write(data)
        return bool(data)

    def _flush(self) -> None:
        with suppress(SSL.WantReadError):
            while True:
                self._writer.write(self._tls.bio_read(_RECORD_BYTES))
