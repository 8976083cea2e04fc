"""Connecting a crawl folder to its frontier, and refusing a pair that would mix two crawls."""

from __future__ import annotations

import logging
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from tldcrawl.crawl.config.options import Options
from tldcrawl.crawl.config.scope import Scope
from tldcrawl.crawl.config.url_patterns import UrlPatterns
from tldcrawl.durable import exclusive, replacing
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import COMMON_CRAWL, SUFFIXES, all_files, common_crawl_warcs
from tldcrawl.folder.manifest import (
    Manifest,
    read_manifest,
    refuse_corpus_folder,
    require_crawl_folder,
    without_password,
    write_manifest,
)
from tldcrawl.folder.takedowns import read_takedowns
from tldcrawl.frontier.connection import ClientFactory, Connection, FrontierLostError, from_url
from tldcrawl.frontier.control import Control

logger = logging.getLogger(__name__)

_ID_FILE = ".folder-id"


def has_frontier(folder: Path) -> bool:
    """Whether the folder is meant to have one, be it in reach or not."""
    require_crawl_folder(folder)
    manifest = read_manifest(folder)
    return manifest is not None and (bool(manifest.redis_url) or (folder / "frontier").is_dir())


@contextmanager
def attach(folder: Path, redis_url: str = "") -> Iterator[tuple[Manifest, Connection]]:
    """The frontier of an existing crawl, running or not, for a command.

    crawl.json has a shared Redis's address but not its password, which comes from `redis_url` or REDIS_URL.
    """
    if not has_frontier(folder) or (manifest := read_manifest(folder)) is None:
        refuse_without_frontier(folder, "It was not written by a crawl.")
    with Connection(folder, redis_url or shared_redis_url(manifest)) as connection:
        _check_pair(folder, manifest, connection, connection.open_crawl(manifest.id, manifest.scope, create=False))
        yield manifest, connection


def shared_redis_url(manifest: Manifest) -> str:
    """Empty for a crawl with a Redis of its own."""
    return manifest.redis_url and (os.environ.get("REDIS_URL") or manifest.redis_url)


def scope_of(folder: Path, manifest: Manifest, control: Control | None) -> Scope:
    hosts = control.allowed_hosts() if control else frozenset()
    scope = Scope(manifest.scope, Options.parse(manifest.settings), hosts, read_takedowns(folder))
    scope.patterns = UrlPatterns(**control.patterns() if control else {})
    return scope


def folder_id(folder: Path) -> str:
    """Tells the folders of one crawl's machines apart, even if one began as a copy of another."""
    with suppress(FileNotFoundError):
        return f"{(folder / _ID_FILE).read_text()}-{folder.stat().st_ino}"
    return ""


def start_or_join(
    folder: Path,
    scope: tuple[str, ...],
    settings: dict[str, Any],
    redis_url: str,
    make_client: ClientFactory = from_url,
) -> Connection:
    """Starts, resumes or joins a crawl, and records it in the folder."""
    _check_folder(folder, scope, redis_url)
    connection = Connection(folder, redis_url, make_client)
    try:
        connection.memory()  # refuses a server that would evict
        if not connection.is_durable():
            logger.warning(
                "%s keeps no append-only file, so a restart would lose the frontier, or its latest hours. "
                "Run it with `appendonly yes`.",
                connection.place,
            )
        held = connection.open_crawl("", scope, create=False)
        if held and held[1] != scope:
            raise UserError(
                f"{connection.place} holds a crawl of {dotted(held[1])}, not of {dotted(scope)}. Use another "
                "server, or another database number at the end of REDIS_URL, such as /1."
            )
        folder.mkdir(parents=True, exist_ok=True)
        with exclusive(folder / ".crawl.lock"):
            old = read_manifest(folder)
            if old and _needs_its_frontier(folder, old):
                _check_pair(folder, old, connection, connection.open_crawl(old.id, scope, create=False))
            if old and (changes := _changes(old.settings, settings)):
                logger.warning("Not as in the last run: %s.", changes)
            if held and old is None:
                logger.info("Joining the crawl that %s holds.", connection.place)
            connection.open_crawl(uuid.uuid4().hex, scope, create=True)
            if not folder_id(folder):
                with replacing(folder / _ID_FILE) as stream:
                    stream.write(uuid.uuid4().hex.encode())
            new = Manifest(connection.crawl_id, scope, settings, redis_url, [*Options.parse(settings).chosen()])
            write_manifest(folder, replace(new, created=old.created, software=old.software) if old else new)
    except BaseException:
        connection.close()
        raise
    return connection


def dotted(scope: tuple[str, ...]) -> str:
    return ", ".join(f".{suffix}" for suffix in scope)


def _check_folder(folder: Path, scope: tuple[str, ...], redis_url: str) -> None:
    refuse_corpus_folder(folder)
    manifest = read_manifest(folder)
    is_embedded = (folder / "frontier").is_dir()
    if _needs_its_frontier(folder, manifest) and (manifest is None or not (manifest.redis_url or is_embedded)):
        refuse_without_frontier(
            folder, f"It holds pages, so choose another with -a out=FOLDER; to recrawl these, add -a earlier={folder}."
        )
    if manifest is None:
        return
    if manifest.scope != scope:
        raise UserError(
            f"{folder} holds a crawl of {dotted(manifest.scope)}, not of {dotted(scope)}. "
            "Choose another folder with -a out=FOLDER."
        )
    if manifest.redis_url and not redis_url:
        raise UserError(
            f"the frontier of {folder} is in {without_password(manifest.redis_url)}. Set REDIS_URL to go on with "
            "that crawl, or choose another folder with -a out=FOLDER."
        )


def refuse_without_frontier(folder: Path, otherwise: str) -> NoReturn:
    if (manifest := read_manifest(folder)) and manifest.settings:
        raise FrontierLostError(f"{folder} has no frontier: frontier/ was deleted, or not copied with it.", folder)
    if manifest and common_crawl_warcs(folder):
        start = f"tldcrawl crawl {' '.join(manifest.scope)} --out {folder}"
        otherwise = f"It holds pages from Common Crawl, and `{start}` goes on from them."
    raise UserError(f"{folder} has no frontier. {otherwise}")


def _check_pair(
    folder: Path, manifest: Manifest, connection: Connection, held: tuple[str, tuple[str, ...]] | None
) -> None:
    if held is None and bool(manifest.redis_url) == connection.is_shared:
        raise FrontierLostError(
            f"{connection.place} holds no crawl. If it is the right server, it was emptied.", folder
        )
    if held is None or held[0] != manifest.id:
        found = "another crawl" if held else "no crawl"
        home = f"was in {manifest.redis_url}" if manifest.redis_url else "is its own (leave REDIS_URL unset)"
        raise UserError(
            f"{connection.place} holds {found}, and the frontier of {folder} {home}. "
            "Use the Redis that this folder was crawled with, or choose another folder."
        )


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    changed = (name for name in now if before.get(name, now[name]) != now[name])
    return ", ".join(f"{name} is {now[name]!r:.60} (was {before[name]!r:.60})" for name in changed)


def _needs_its_frontier(folder: Path, manifest: Manifest | None) -> bool:
    """Whether it has records that a new frontier would not know of. Common Crawl's are taken in at the start."""
    if (
        manifest
        and not manifest.settings
        and any(path.name.startswith(COMMON_CRAWL) for path in all_files(folder, "warc"))
    ):
        return False
    return any(next((folder / part).rglob("*.gz*"), None) for part in SUFFIXES if part not in ("seeds", "leads"))
