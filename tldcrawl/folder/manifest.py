"""A crawl folder's manifest, `crawl.json`, and telling crawl folders from other folders."""

from __future__ import annotations

import re
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tldcrawl import __version__
from tldcrawl.durable import read_versioned, write_json
from tldcrawl.errors import UserError

FORMAT_VERSION = 2  # adds flags that keep text out, such as `garbled`, which a reader of version 1 would pass over
MANIFEST_FILE = "crawl.json"
CORPUS_MANIFEST_FILE = "corpus.json"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True)
class Manifest:
    """The identity, scope and settings of a crawl, as its latest run wrote them."""

    id: str
    scope: tuple[str, ...]
    settings: dict[str, Any]
    redis_url: str = ""  # empty for the embedded server; a password in it is never written
    chosen: list[str] | None = None  # the settings that were not at their defaults; None if that was not recorded
    software: str = f"tldcrawl {__version__}"
    created: str = field(default_factory=now)
    version: int = FORMAT_VERSION

    @property
    def is_outdated(self) -> bool:
        return self.version < FORMAT_VERSION


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_FILE
    try:
        row = read_versioned(path, FORMAT_VERSION)
    except (FileNotFoundError, NotADirectoryError):
        return None
    row = {"id": "", "scope": [], "settings": {}} | row
    row.setdefault("version", 1)
    has_lists = isinstance(row["scope"], list) and isinstance(row.get("chosen"), list | None)
    if not has_lists or not isinstance(row["settings"], dict):
        raise UserError(f"{path} is damaged: its scope or settings have the wrong form. Restore it from a copy.")
    row["scope"] = tuple(row["scope"])
    return Manifest(**{column.name: row[column.name] for column in fields(Manifest) if column.name in row})


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """An older folder becomes one of today's version, so call this before adding records to it."""
    folder.mkdir(parents=True, exist_ok=True)
    changes = {"redis_url": without_password(manifest.redis_url), "version": FORMAT_VERSION}
    write_json(folder / MANIFEST_FILE, asdict(manifest) | changes)


def without_password(url: str) -> str:
    url = re.sub(r"(?<=[?&])\w*password=[^&]*&?", "", url, flags=re.IGNORECASE).rstrip("?&")
    return re.sub(r"(?<=://)([^:/@]*):.*@", lambda found: f"{found[1]}@" if found[1] else "", url)


def is_crawl_folder(folder: Path) -> bool:
    return (folder / MANIFEST_FILE).is_file() or (folder / "text").is_dir() or (folder / "links").is_dir()


def is_corpus_folder(folder: Path) -> bool:
    return (folder / CORPUS_MANIFEST_FILE).is_file()


def refuse_corpus_folder(out: Path) -> None:
    """Raises UserError if `out` is a corpus. Pages stored there would be missed by `forget`."""
    if is_corpus_folder(out):
        raise UserError(f"{out} is a corpus. Pages go into a crawl folder of their own: name another.")


def require_crawl_folder(folder: Path) -> None:
    """Raises UserError unless `folder` is a crawl folder in a format that this release reads."""
    if not folder.exists():
        raise UserError(f"{folder} does not exist. Name a crawl's folder, such as crawls/fo.")
    if not is_crawl_folder(folder):
        inside = sorted(folder.glob(f"*/{MANIFEST_FILE}"))
        remedy = f"Did you mean {inside[0].parent}?" if inside else "Name one that `crawl` or `ingest` wrote."
        raise UserError(f"{folder} is not a crawl folder: it has no {MANIFEST_FILE}, text/ or links/. {remedy}")
    read_manifest(folder)
