"""From a URL to a capture: resolve the name, wait for a turn, send one request, cut the response at a limit."""

from __future__ import annotations

import math
import ssl
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from tldcrawl import urls
from tldcrawl.fetch.client import HttpClient
from tldcrawl.fetch.clocks import Pace, SharedClocks
from tldcrawl.fetch.dns import Resolver, is_local_name, is_public, literal_address
from tldcrawl.fetch.errors import Fault, FetchError
from tldcrawl.fetch.proxies import Proxy
from tldcrawl.fetch.ratelimit import AddressRateLimit
from tldcrawl.fetch.timeouts import Timeouts
from tldcrawl.fetch.tls import TlsSessions
from tldcrawl.http.codings import decoded_body, inflate, inflation_limit, start_that_fills
from tldcrawl.http.messages import BodyReader, Head
from tldcrawl.http.responses import retry_after_seconds
from tldcrawl.http.robots import AGENT, MAX_ROBOTS_BYTES, Robots
from tldcrawl.records import Capture

_CONNECT_SHARE = 1 / 3  # of the timeout
_TURN_MARGIN_SECONDS = 20  # beyond its timeouts, for which other crawls wait for a request whose process is frozen
_REASONS = {
    TimeoutError: "timeout",
    ssl.SSLCertVerificationError: "proxy's certificate not trusted",
    ssl.SSLError: "TLS failure",
    ConnectionRefusedError: "connection refused",
    ConnectionError: "connection closed",
    ValueError: "unusable host name",
}


@dataclass(frozen=True, slots=True)
class Limits:
    """What the caller allows one request."""

    timeout_seconds: float
    body_bytes: Callable[[Head], int]  # how much of the body to keep, as it is on the wire
    may_send: Callable[[], bool] = lambda: True  # asked with no pause between the answer and the sending
    must_abort: Callable[[], bool] = bool  # asked ten times a second
    pace: Pace | None = None  # with which it takes turns with the user's other crawls


@dataclass(slots=True)
class Trace:
    """What the fetcher notes of one request as it goes, whether or not it succeeds."""

    resolving_since: float = math.inf  # by time.monotonic, while the name is being resolved
    address: str = ""
    request: bytes = b""  # as it was sent
    started: float = field(default_factory=time.time)
    seconds: float = 0.0
    ended: float | None = None  # by time.monotonic; None unless a connection was tried
    missing_bytes: int = 0  # of a cut body, as far as its framing says


@dataclass
class Fetcher:
    """Downloads URLs. It connects to the very addresses that it has checked, so a name cannot change in between."""

    resolver: Resolver
    rate_limit: AddressRateLimit | None = None
    allow_private_addresses: bool = False
    clocks: SharedClocks | None = None
    robots_agents: Collection[str] = (AGENT,)
    _timeouts: Timeouts = field(default_factory=Timeouts, init=False)
    _tls_sessions: TlsSessions = field(default_factory=TlsSessions, init=False)

    async def fetch(
        self, url: str, headers: Sequence[tuple[str, str]], limits: Limits, trace: Trace, proxy: Proxy | None = None
    ) -> Capture:
        """Raises FetchError if no response came. A body that was cut is given as far as it goes, and marked."""
        try:
            addresses = await self._addresses(urls.host(url), limits, trace, is_proxied=proxy is not None)
        except (OSError, ValueError, FetchError) as error:
            _require(not limits.must_abort())
            raise _as_fetch_error(error) from None
        if not (self.clocks and limits.pace):
            return await self._exchange(url, addresses, headers, limits, trace, proxy)
        longest_seconds = limits.timeout_seconds * (1 + _CONNECT_SHARE) + _TURN_MARGIN_SECONDS
        async with self.clocks.turn(limits.pace, longest_seconds, proxy) as turn:
            within_turn = replace(
                limits,
                may_send=lambda: limits.may_send() and not turn.is_over(),
                must_abort=lambda: limits.must_abort() or turn.is_over(),
            )
            try:
                capture = await self._exchange(url, addresses, headers, within_turn, trace, proxy)
            finally:
                turn.is_used = trace.ended is not None
            turn.rest_seconds, turn.site_delay_seconds = retry_after_seconds(capture), self._crawl_delay(capture)
            return capture

    def _crawl_delay(self, capture: Capture) -> float:
        """Other crawls must keep it from now on, and our frontier tells it only with the next lease."""
        if capture.status != 200 or not capture.url.endswith("/robots.txt"):
            return 0
        body = decoded_body(capture, MAX_ROBOTS_BYTES)[0]
        return Robots(body, self.robots_agents).crawl_delay_seconds if b"delay" in body.lower() else 0

    async def _exchange(
        self,
        url: str,
        addresses: list[str],
        headers: Sequence[tuple[str, str]],
        limits: Limits,
        trace: Trace,
        proxy: Proxy | None,
    ) -> Capture:
        client, host, began = HttpClient(url, proxy, self._tls_sessions), urls.host(url), None
        try:
            trace.address = addresses[0] if addresses else ""
            if self.rate_limit and addresses:
                await self.rate_limit.reserve(trace.address)
            _require(limits.may_send())
            trace.started, began = time.time(), time.monotonic()
            async with self._timeouts.limit(limits.timeout_seconds * _CONNECT_SHARE, limits.must_abort):
                await client.connect(addresses)
            self.resolver.note_result(host, client.address, has_answered=True)
            if self.rate_limit and addresses:
                if client.address != trace.address:
                    await self.rate_limit.reserve(client.address)
                await self.rate_limit.space(client.address)
            trace.address, trace.started, began = client.address, time.time(), time.monotonic()
            _require(limits.may_send())
            trace.request = client.send(headers)
            return await self._receive(url, client, limits, trace)
        except (OSError, ValueError, FetchError) as error:
            _require(not limits.must_abort())
            if isinstance(error, FetchError) and error.fault != Fault.UNANSWERED:
                raise
            self.resolver.note_result(host, client.address or trace.address, has_answered=False)
            raise _as_fetch_error(error) from None
        finally:
            client.close()
            if began is not None:
                trace.ended = time.monotonic()
                trace.seconds = trace.ended - began

    async def _addresses(self, host: str, limits: Limits, trace: Trace, is_proxied: bool) -> list[str]:
        """None behind a proxy, which resolves names itself. A private address or name is refused even there."""
        addresses = [literal] if (literal := literal_address(host)) else []
        if not addresses and not is_proxied:
            trace.resolving_since = time.monotonic()
            try:
                async with self._timeouts.limit(math.inf, limits.must_abort):
                    addresses = await self.resolver.resolve(host)
            finally:
                trace.resolving_since = math.inf
        allowed = addresses if self.allow_private_addresses else list(filter(is_public, addresses))
        if not allowed and (addresses or (is_local_name(host) and not self.allow_private_addresses)):
            raise FetchError(Fault.PRIVATE, "private address")
        return [] if is_proxied else allowed

    async def _receive(self, url: str, client: HttpClient, limits: Limits, trace: Trace) -> Capture:
        head = None
        try:
            async with self._timeouts.limit(limits.timeout_seconds, limits.must_abort):
                head = await client.read_head()
                reader, limit_bytes = BodyReader(head.is_chunked, head.body_bytes), limits.body_bytes(head)
                truncated = await client.read_body(reader, limit_bytes)
        except TimeoutError:
            if head is None or limits.must_abort():
                raise
            truncated = "time"
        body, encoding, trace.missing_bytes = bytes(reader.body), head.header("content-encoding"), reader.missing_bytes
        inflated_bytes = inflation_limit(limit_bytes)
        decoded, is_cut = inflate(body, encoding, inflated_bytes) if encoding else (None, False)
        return Capture(
            url=url,
            date=timestamp(trace.started),
            status=head.status,
            headers=head.headers,
            body=start_that_fills(body, encoding, inflated_bytes) if is_cut else body,
            reason=head.reason,
            protocol=head.protocol,
            request=trace.request,
            address=trace.address,
            truncated="length" if is_cut else truncated,
            decoded=None if is_cut else decoded,
        )


def timestamp(unix_seconds: float) -> str:
    """A time as a capture's `date` has it."""
    return datetime.fromtimestamp(unix_seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def _as_fetch_error(error: Exception) -> FetchError:
    reason = next((text for kind, text in _REASONS.items() if isinstance(error, kind)), "cannot connect")
    return error if isinstance(error, FetchError) else FetchError(Fault.UNANSWERED, reason)


def _require(is_allowed: bool) -> None:
    if not is_allowed:
        raise FetchError(Fault.WITHDRAWN, "withdrawn")
