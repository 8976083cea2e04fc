"""Listening on an address, and serving a library there until Ctrl-C."""

from __future__ import annotations

import ipaddress
import os
import secrets
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import uvicorn

from tldcrawl import urls
from tldcrawl.errors import UserError
from tldcrawl.web.app import make_app
from tldcrawl.web.library import Library
from tldcrawl.web.safety import Access, is_beyond_dns

TOKEN_VARIABLE = "TLDCRAWL_TOKEN"
_STOP_SECONDS = 3


def bind(host: str, port: int) -> socket.socket:
    """Binds without listening, so a taken port is found before the indexing and no client waits on it."""
    try:
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError):
        raise UserError(f"--host {host} is not an address. Give one such as 127.0.0.1 or 0.0.0.0.") from None
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise UserError(
            f"cannot listen on {host}, port {port}: {error.strerror}. Choose another --port or --host."
        ) from None
    return listener


def access_for(listener: socket.socket, host_names: Sequence[str] = (), is_read_only: bool = False) -> Access:
    """A name for a server on loopback means a proxy in front of it, so then too control needs a token."""
    is_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    names = {_host_name(name) for name in host_names if not is_beyond_dns(name.lower())}
    if not is_loopback:
        names.add(socket.gethostname().lower())
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if names and not token and not is_read_only:
        token = secrets.token_urlsafe(18)
    return Access(frozenset(names), "" if is_read_only else token, is_read_only)


def serve(library: Library, listener: socket.socket, access: Access) -> None:
    config = uvicorn.Config(
        make_app(library, access),
        log_level="warning",
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_STOP_SECONDS,
    )
    problems = [one.problem for one in library.corpora.values()] + [one.problem for one in library.parallels.values()]
    for problem in filter(None, problems):
        print(f"warning: {problem}", file=sys.stderr)
    pa.set_memory_pool(pa.system_memory_pool())  # NumPy's, so that each reuses what the other has freed
    # Uvicorn stops in good order on either signal, and then raises it again.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        listener.listen()
        print(*_greeting(library, listener, access), sep="\n", flush=True)
        uvicorn.Server(config).run([listener])


def _host_name(typed: str) -> str:
    url = urls.canonical(typed if "://" in typed else f"http://{typed}")
    if not url or "*" in url:
        raise UserError(f"--allow-host {typed} is not a host name. Give one such as corpus.example.org.")
    return urls.host(url).rstrip(".")


def _greeting(library: Library, listener: socket.socket, access: Access) -> list[str]:
    address, port = listener.getsockname()[:2]
    is_everywhere = ipaddress.ip_address(address).is_unspecified
    host = "localhost" if is_everywhere else f"[{address}]" if ":" in address else address
    lines = [f"  crawl   {crawl.folder}" for crawl in library.crawls.values()]
    lines += [f"  corpus  {served.folder}" for served in library.corpora.values()]
    lines += [f"  pairs   {served.folder}" for served in library.parallels.values()]
    lines = lines or ["  No crawl or corpus is there yet. Each is shown as soon as it appears."]
    if access.token:
        is_chosen = os.environ.get(TOKEN_VARIABLE, "").strip()
        lines.append(f"Control needs the token in {TOKEN_VARIABLE}." if is_chosen else f"Control token: {access.token}")
    where = " and on every other address of this machine" if is_everywhere else ""
    return [f"Serving at http://{host}:{port}/{where}", *lines, "Press Ctrl-C to stop."]
