"""Pairing a crawl folder with its frontier, and refusing a pair that would mix two crawls."""

from __future__ import annotations

import logging
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tldcrawl.archive.folder import SUFFIXES
from tldcrawl.archive.manifest import (
    Manifest,
    read_manifest,
    refuse_corpus_folder,
    require_crawl_folder,
    without_password,
    write_manifest,
)
from tldcrawl.durable import exclusive
from tldcrawl.errors import UserError
from tldcrawl.frontier.connection import Connection

logger = logging.getLogger(__name__)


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
        raise UserError(f"{folder} has no frontier: it was not written by a crawl, or was copied without frontier/.")
    url = redis_url or (manifest.redis_url and (os.environ.get("REDIS_URL") or manifest.redis_url))
    with Connection(folder, url) as connection:
        _check_pair(folder, manifest, connection, connection.open_crawl(manifest.id, manifest.scope, create=False))
        yield manifest, connection


def pair(
    folder: Path, scope: tuple[str, ...], settings: dict[str, Any], redis_url: str, parameters: Mapping[str, Any]
) -> Connection:
    """Starts, resumes or joins a crawl, and records it in the folder."""
    _check_folder(folder, scope, redis_url)
    connection = Connection(folder, redis_url, parameters)
    try:
        connection.memory()  # refuses a server that would evict
        held = connection.open_crawl("", scope, create=False)
        if held and held[1] != scope:
            raise UserError(
                f"{connection.place} holds a crawl of {dotted(held[1])}, not of {dotted(scope)}. Use another "
                "server, or another database number at the end of REDIS_URL, such as /1."
            )
        folder.mkdir(parents=True, exist_ok=True)
        with exclusive(folder / ".crawl.lock"):
            old = read_manifest(folder)
            if old and _has_records(folder):
                _check_pair(folder, old, connection, connection.open_crawl(old.id, scope, create=False))
            if old and (changes := _changes(old.settings, settings)):
                logger.warning("Not as in the last run: %s.", changes)
            if held and old is None:
                logger.info("Joining the crawl that %s holds.", connection.place)
            connection.open_crawl(uuid.uuid4().hex, scope, create=True)
            created = {"created": old.created} if old else {}
            write_manifest(folder, Manifest(connection.crawl_id, scope, settings, redis_url, **created))  # type: ignore[arg-type]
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
    if _has_records(folder) and (manifest is None or not (manifest.redis_url or is_embedded)):
        raise UserError(
            f"{folder} holds pages but no frontier to go on from. Choose another folder with -a out=FOLDER; "
            f"to recrawl this one into it, add -a earlier={folder}."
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


def _check_pair(
    folder: Path, manifest: Manifest, connection: Connection, held: tuple[str, tuple[str, ...]] | None
) -> None:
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


def _has_records(folder: Path) -> bool:
    return any(next((folder / part).rglob("*.gz*"), None) for part in SUFFIXES)
