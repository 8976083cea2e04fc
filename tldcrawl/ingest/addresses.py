"""The address of a handed-over file: its path from the folder that was named, so that no more of its place is told.

A file that the output folder has already, or has forgotten, keeps its address however it is named this time.
"""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import xxhash

from tldcrawl import urls
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns

_LOOKS_LIKE_URL = re.compile(r"[a-z]+://|(?:[\w-]+\.)+[a-z]{2,}(?:/\S*)?$", re.IGNORECASE)


@dataclass(frozen=True)
class HandedFile:
    """A file, and the address that it has in the folder and in a corpus."""

    path: Path
    url: str
    media_type: str
    root: Path  # the folder that was named, or the file's own

    def tagged(self, url: str) -> str:
        """Tells it from another file that would have the same address."""
        return f"{url}?file={xxhash.xxh32_hexdigest(os.fsencode(self.path))}"


def address(path: Path, root: Path, source: str, is_one_file: bool = False) -> str:
    """A name becomes a host under `.invalid`, which is reserved never to exist, and so counts as a site of its own."""
    relative = quote(os.fsencode(unicodedata.normalize("NFC", path.relative_to(root).as_posix())))
    if not _LOOKS_LIKE_URL.match(source := source.strip()):
        label = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", source or root.name).lower()))[:40]
        return urls.canonical(f"https://{label.strip('-') or 'files'}.invalid/{relative}") or (
            f"https://files.invalid/{relative}"
        )
    if not (url := urls.canonical(source if "://" in source else f"https://{source}")):
        raise UserError(f"--source {source} is not an http or https URL. Give one, or a name such as 'Løgtingið'.")
    if is_one_file and not url.endswith("/"):
        return url
    if "?" in url or not (joined := urls.canonical(f"{url.rstrip('/')}/{relative}")):
        raise UserError(f"--source {source} cannot be the start of the address of {path}. Give a URL with no `?`.")
    return joined


def settled_addresses(
    files: Mapping[HandedFile, str], source: str, stored: Mapping[str, str], takedowns: Takedowns
) -> dict[HandedFile, str]:
    """Each file's address in a folder that has stored these URLs. Files and URLs come with their digests."""
    by_digest = {its: url for url, its in stored.items()}
    unchanged: dict[HandedFile, str] = {}
    for file, its in files.items():
        if its in by_digest:
            same = (url for url in _possible(file, file.path.parents, source) if stored.get(url) == its)
            unchanged[file] = next(same, "" if source else by_digest[its])
    owners, kept = Counter(file.url for file in files), set(unchanged.values())

    def settled(file: HandedFile) -> str:
        def is_free(url: str) -> bool:
            return url not in kept and owners[url] == (url == file.url)

        possible = _possible(file, file.path.parents, source) if takedowns else ()
        if forgotten := [url for url in possible if takedowns.covers(url) and (url == file.url or is_free(url))]:
            return forgotten[0]
        # A shorter path than its own is more likely another file's than that of an earlier version.
        possible = _possible(file, [file.root, *file.root.parents], source) if stored else ()
        earlier = [url for url in possible if url in stored and is_free(url)]
        return earlier[0] if earlier else file.url if is_free(file.url) else file.tagged(file.url)

    return {file: unchanged.get(file) or settled(file) for file in files}


def _possible(file: HandedFile, roots: Sequence[Path], source: str) -> list[str]:
    """The addresses that it has if it is named as now, or by one of these folders."""
    others = [] if "?" in file.url else [address(file.path, root, source) for root in roots]
    return [*map(file.tagged, [file.url, *others]), file.url, *others]
