"""Where a request is sent: to a proxy, or to an address that we resolved and checked."""

from __future__ import annotations

import asyncio
import base64
import ipaddress
import socket
import time
import urllib.request
from collections import OrderedDict
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import aiodns

from tldcrawl import urls
from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.worker.attempt import Fault, FetchError
from tldcrawl.errors import UserError

_CACHED_NAMES = 20_000
_LONGEST_TTL_SECONDS = 3600
_NO_SUCH_NAME = (aiodns.error.ARES_ENOTFOUND, aiodns.error.ARES_ENODATA, aiodns.error.ARES_EBADNAME)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@dataclass(frozen=True, slots=True)
class Proxy:
    host: str
    port: int
    uses_tls: bool
    authorization: str  # a header line, or empty


@dataclass(frozen=True, slots=True)
class Route:
    proxy: Proxy | None = None
    address: str = ""


def read_proxies() -> dict[str, Proxy]:
    """By scheme, from http_proxy and https_proxy."""
    variables = urllib.request.getproxies_environment()
    return {scheme: _proxy(scheme, variables[scheme]) for scheme in ("http", "https") if scheme in variables}


def _proxy(scheme: str, url: str) -> Proxy:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        raise UserError(
            f"{scheme}_proxy must name an HTTP proxy, as in http://host:3128. SOCKS is not supported."
        ) from None
    login = base64.b64encode(f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode()).decode()
    authorization = f"Proxy-Authorization: Basic {login}\r\n" if parts.username else ""
    return Proxy(parts.hostname, port, parts.scheme == "https", authorization)


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        ip = ip.ipv4_mapped or ip.sixtofour or (ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip)
    return ip.is_global and not ip.is_multicast


class Router:
    """We connect to the very address that was checked, so a name cannot change its meaning in between."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._proxies = read_proxies()
        self._exceptions = urllib.request.getproxies_environment().get("no", "")
        self._resolver: aiodns.DNSResolver | None = None
        self._cache: OrderedDict[str, tuple[float, list[str]]] = OrderedDict()

    async def route(self, url: str, attempt: int) -> Route:
        name = urls.host(url).strip("[]")
        literal = _literal_address(name)
        if proxy := self._proxy_for(url, name):
            if literal:
                self._allowed([literal])
            return Route(proxy=proxy)
        addresses = self._allowed([literal] if literal else await self._resolve(name))
        return Route(address=addresses[attempt % len(addresses)])

    async def close(self) -> None:
        if self._resolver:
            await self._resolver.close()

    def _proxy_for(self, url: str, name: str) -> Proxy | None:
        if self._exceptions and urllib.request.proxy_bypass_environment(name, {"no": self._exceptions}):  # type: ignore[attr-defined]
            return None
        return self._proxies.get(url.partition(":")[0])

    def _allowed(self, addresses: list[str]) -> list[str]:
        if allowed := addresses if self._options.allow_private_addresses else list(filter(is_public, addresses)):
            return allowed
        raise FetchError(Fault.PRIVATE, "private address")

    async def _resolve(self, name: str) -> list[str]:
        """A failure is not cached: the frontier's waits space out the next tries, and it may be a passing one."""
        expiry, addresses = self._cache.pop(name, (0.0, []))
        if expiry <= time.monotonic():
            expiry, addresses = await self._ask(name)
        self._cache[name] = expiry, addresses
        if len(self._cache) > _CACHED_NAMES:
            self._cache.popitem(last=False)
        return addresses

    async def _ask(self, name: str) -> tuple[float, list[str]]:
        if self._resolver is None:
            servers, timeout = (
                self._options.dns_servers or None,
                self._options.dns_timeout / 3,
            )  # the second try doubles
            self._resolver = aiodns.DNSResolver(
                servers, asyncio.get_running_loop(), timeout=timeout, tries=2, domains=["."]
            )
        try:
            nodes = (await self._resolver.getaddrinfo(name, type=socket.SOCK_STREAM)).nodes
        except aiodns.error.DNSError as error:
            reason = "no such name" if error.args[0] in _NO_SUCH_NAME else "DNS failure"
            raise FetchError(Fault.UNRESOLVED, reason) from None
        if not nodes:
            raise FetchError(Fault.UNRESOLVED, "no such name")
        # IPv4 if there is any, since many machines cannot reach IPv6; sorted, so that a site keeps one address.
        nodes = [node for node in nodes if node.family == socket.AF_INET] or nodes
        addresses = sorted({_text(node.addr[0]) for node in nodes})
        return time.monotonic() + min(_LONGEST_TTL_SECONDS, *(node.ttl for node in nodes)), addresses


def _text(address: str | bytes) -> str:
    return address.decode() if isinstance(address, bytes) else address


def _literal_address(name: str) -> str:
    if name.rstrip(".").rpartition(".")[2] == "localhost":
        return "127.0.0.1"
    return name if ":" in name or name.replace(".", "").isdigit() else ""
