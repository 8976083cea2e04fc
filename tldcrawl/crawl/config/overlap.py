"""The warning for two crawls on one machine that can meet on a domain, whose gaps would then be short."""

from __future__ import annotations

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import orjson

from tldcrawl import urls
from tldcrawl.crawl.config.scope import Scope
from tldcrawl.durable import holding, is_locked
from tldcrawl.errors import UserError
from tldcrawl.fetch.proxies import EnvironmentProxies
from tldcrawl.frontier.embedded import private_folder

logger = logging.getLogger(__name__)


@contextmanager
def announcing(crawl_id: str, folder: Path, scope: Scope) -> Iterator[None]:
    """Shows this user's other crawls that this one runs, for as long as the block does, and warns of those."""
    names = sorted({*scope.suffixes, *scope.hosts})
    ours = {"id": crawl_id, "folder": str(folder.resolve()), "names": names, "network": _network()}
    with ExitStack() as stack:
        with suppress(OSError, UserError):
            board = private_folder() / "running"
            stack.enter_context(holding(board / secrets.token_hex(8), orjson.dumps(ours)))
            for other_folder, other_names in dict(_others(board, crawl_id)).items():
                if shared := _shared(names, other_names):
                    logger.warning(
                        "The crawl in %s is running too, and both cover %s. They do not share their clocks, so a site "
                        "there gets requests from both, with gaps under the delay. Stop one of them.",
                        other_folder,
                        shared,
                    )
        yield


def _others(board: Path, crawl_id: str) -> Iterator[tuple[str, list[str]]]:
    for path in board.glob("[!.]*"):
        with suppress(FileNotFoundError):
            if not is_locked(path):
                path.unlink()
            elif (other := orjson.loads(path.read_bytes()))["id"] != crawl_id and other["network"] == _network():
                yield other["folder"], other["names"]


def _shared(ours: list[str], theirs: list[str]) -> str:
    """A name under which both crawl. Two hosts of one registrable domain share its delay."""
    domains = [{urls.domain_of_host(name) for name in names} for names in (ours, theirs)]
    for inner, outer in (domains, domains[::-1]):
        for name in sorted(inner):
            labels = name.split(".")
            if any(".".join(labels[start:]) in outer for start in range(len(labels))):
                return name
    return ""


def _network() -> str:
    """Crawls through different proxies on loopback, or in different network namespaces, are on different webs."""
    proxies = EnvironmentProxies().by_scheme.values()
    namespace = Path("/proc/self/ns/net")
    ports = sorted({proxy.port for proxy in proxies if proxy.host.startswith("127.")})
    return f"{os.readlink(namespace) if namespace.exists() else ''} {ports}"  # noqa: PTH115
