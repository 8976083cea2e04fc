"""Host names to IP addresses, by c-ares, with a cache that also remembers which of a name's addresses works."""

from __future__ import annotations

import asyncio
import ipaddress
import math
import socket
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import aiodns
import pycares

from tldcrawl import urls
from tldcrawl.fetch.errors import Fault, FetchError

NO_SUCH_NAME = "no such name"
_CACHED_NAMES = 20_000
_LONGEST_TTL_SECONDS = 3600
_IPV6_WAIT_SECONDS = 0.5  # once IPv4 has answered; some name servers never answer for IPv6
_WITNESSES = 3
_ABSENT_LABEL = "tldcrawl-resolver-check"
_LONGEST_REST_SECONDS = 60
_NO_ADDRESS = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA, aiodns.error.ARES_EBADNAME)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Reserved for local networks, or kept out of the public DNS because so many use them.
_LOCAL_TLDS = frozenset({"local", "internal", "arpa", "localdomain", "lan", "home", "corp", "intranet", "private"})


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    return ip.is_global and not ip.is_multicast


def is_local_name(name: str) -> bool:
    """Whether only a local network can have it. One without a dot is completed from the network's own domain."""
    start, _, tld = name.rstrip(".").rpartition(".")
    return not start or tld in _LOCAL_TLDS


def literal_address(host: str) -> str:
    """The address that a URL's host is, or the empty string if it is a name to resolve."""
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        return "127.0.0.1"
    return host.strip("[]") if ":" in host or host.replace(".", "").isdigit() else ""


class Resolver:
    """A caching DNS resolver. A failure is not cached: it may pass, and the frontier spaces out the next tries."""

    def __init__(self, servers: Sequence[str], timeout_seconds: float) -> None:
        self._servers, self._timeout_seconds = list(servers) or None, timeout_seconds
        self._channel: aiodns.DNSResolver | None = None
        self._cache: OrderedDict[str, tuple[float, list[str]]] = OrderedDict()  # expiry and addresses, by last use
        self._checking = asyncio.Lock()
        self._worked = self._checked = 0.0
        self._down_since: float | None = None

    async def resolve(self, name: str) -> list[str]:
        """The addresses in the order in which to try them: the last that worked, then IPv4, then IPv6."""
        expiry, addresses = self._cache.get(name, (0.0, []))
        if expiry <= (began := time.monotonic()):
            try:
                ttl_seconds, fresh = await self._look_up(name)
            except aiodns.error.DNSError as error:
                raise await self._fault(name, error, began) from None
            self._worked, self._down_since = time.monotonic(), None
            good = addresses[:1] if expiry > 0 else []
            expiry, addresses = began + ttl_seconds, sorted(fresh, key=lambda address: address not in good)
        self._cache[name] = expiry, addresses
        self._cache.move_to_end(name)
        if len(self._cache) > _CACHED_NAMES:
            self._cache.popitem(last=False)
        return list(addresses)

    def note_result(self, name: str, address: str, has_answered: bool) -> None:
        """Moves an address to the front of its name's list, or to the back."""
        if address in (addresses := self._cache.get(name, (0.0, []))[1]):
            addresses.remove(address)
            addresses.insert(0 if has_answered else len(addresses), address)

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()

    async def _look_up(self, name: str) -> tuple[float, list[str]]:
        """An answer for one family alone, while the other's query failed, is used but not kept."""
        channel = self._channel = self._channel or self._new_channel()
        try:
            ttl_seconds, addresses = await _query(channel, name, socket.AF_INET)
        except aiodns.error.DNSError as error:
            if error.args[0] not in (aiodns.error.ARES_ENODATA, aiodns.error.ARES_ESERVFAIL):
                raise
            with suppress(aiodns.error.DNSError):
                ttl_seconds, addresses = await _query(channel, name, socket.AF_INET6)
                return ttl_seconds if error.args[0] in _NO_ADDRESS else -math.inf, addresses
            raise
        with suppress(aiodns.error.DNSError, TimeoutError):
            async with asyncio.timeout(_IPV6_WAIT_SECONDS):
                addresses += (await _query(channel, name, socket.AF_INET6))[1]
        return ttl_seconds, addresses

    async def _fault(self, name: str, error: aiodns.error.DNSError, began: float) -> FetchError:
        """Tells a name's own failure from an outage of our resolver."""
        is_absent = error.args[0] in _NO_ADDRESS
        if not is_absent or name in self._cache or self._down_since:
            async with self._checking:
                if self._worked < began and self._checked < began - bool(self._down_since):
                    is_up = await self._is_up(name)
                    self._checked = time.monotonic()
                    self._down_since = None if is_up else self._down_since or self._checked
            if self._down_since:
                rest_seconds = min(1 + (time.monotonic() - self._down_since) / 2, _LONGEST_REST_SECONDS)
                return FetchError(Fault.NO_DNS, "DNS failure", rest_seconds)
        return FetchError(Fault.UNRESOLVED, NO_SUCH_NAME if is_absent else "DNS failure")

    async def _is_up(self, failed: str) -> bool:
        """Asks again for names that resolved long ago or, if there are too few, for one that the TLD will deny.

        Not for the TLD itself: systemd-resolved passes on no name without a dot.
        """
        domain = urls.domain_of_host(failed)
        others = {urls.domain_of_host(name): name for name in islice(self._cache, 100)}
        witnesses = [name for other, name in others.items() if other != domain][:_WITNESSES]
        channel = self._new_channel()  # c-ares has a cache of its own
        try:
            for name in witnesses:
                with suppress(aiodns.error.DNSError):
                    return bool(await _query(channel, name, socket.AF_INET))
            # The failed name's own TLD may be one that no resolver knows, such as .local.
            tlds = dict.fromkeys(name.rstrip(".").rpartition(".")[2] for name in (*others, failed))
            for tld in tlds if len(witnesses) < _WITNESSES else ():
                try:
                    return bool(await _query(channel, f"{_ABSENT_LABEL}.{tld}", socket.AF_INET))
                except aiodns.error.DNSError as error:
                    if error.args[0] in _NO_ADDRESS:
                        return True
            return False
        finally:
            await channel.close()

    def _new_channel(self) -> aiodns.DNSResolver:
        """The second of the two tries waits twice as long as the first."""
        return aiodns.DNSResolver(
            self._servers, timeout=self._timeout_seconds / 3, tries=2, flags=pycares.ARES_FLAG_NOSEARCH
        )


async def _query(channel: aiodns.DNSResolver, name: str, family: socket.AddressFamily) -> tuple[float, list[str]]:
    """The time to live, and the addresses: sorted, so that a site keeps one address."""
    if not (nodes := (await channel.getaddrinfo(name, family=family, type=socket.SOCK_STREAM)).nodes):
        raise aiodns.error.DNSError(aiodns.error.ARES_ENODATA, "no address")
    addresses = {node.addr[0].decode() if isinstance(node.addr[0], bytes) else node.addr[0] for node in nodes}
    return min(_LONGEST_TTL_SECONDS, *(node.ttl for node in nodes)), sorted(addresses)
