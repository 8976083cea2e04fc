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
_TAG, _MARK_LENGTH = "?file=", 8  # a namesake's address ends with the tag and its two marks


@dataclass(frozen=True)
class HandedFile:
    """A file, and the address that it has in the folder and in a corpus."""

    path: Path
    url: str
    media_type: str
    root: Path  # the folder that was named, or the file's own

    def marks(self, digest: str) -> tuple[str, str]:
        """They tell it from its namesakes: that of its path once it is edited, that of its content once it is moved."""
        return xxhash.xxh32_hexdigest(os.fsencode(self.path)), digest[:_MARK_LENGTH].lower()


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
    namesakes = _namesakes(stored, takedowns)

    def addresses(file: HandedFile, roots: Sequence[Path]) -> list[str]:
        """Those that it has if it is named as now, or by one of these folders."""
        plain = [file.url, *(address(file.path, root, source) for root in roots if "?" not in file.url)]
        keys = ((url, mark) for mark in file.marks(files[file]) for url in plain)
        return [*(namesakes[key] for key in keys if key in namesakes), *plain]

    by_digest = {its: url for url, its in stored.items()}
    unchanged: dict[HandedFile, str] = {}
    for file, its in files.items():
        if its in by_digest:
            same = (url for url in addresses(file, file.path.parents) if stored.get(url) == its)
            unchanged[file] = next(same, "" if source else by_digest[its])
    owners, kept = Counter(file.url for file in files), set(unchanged.values())

    def settled(file: HandedFile) -> str:
        def is_free(url: str) -> bool:
            return url not in kept and owners[url] == (url == file.url)

        possible = addresses(file, file.path.parents) if takedowns else ()
        if forgotten := [url for url in possible if takedowns.covers(url) and (url == file.url or is_free(url))]:
            return forgotten[0]
        # A shorter path than its own is more likely another file's than that of an earlier version.
        possible = addresses(file, [file.root, *file.root.parents]) if stored else ()
        earlier = [url for url in possible if url in stored and is_free(url)]
        tag = "" if is_free(file.url) else _TAG + "".join(file.marks(files[file]))
        return earlier[0] if earlier else file.url + tag

    return {file: unchanged.get(file) or settled(file) for file in files}


def _namesakes(stored: Mapping[str, str], takedowns: Takedowns) -> dict[tuple[str, str], str]:
    """The tagged addresses that are stored or forgotten, by their plain address and either mark."""
    found = {}
    for url in (*stored, *sorted(takedowns.urls)):
        plain, _, marks = url.partition(_TAG)
        if marks:
            content = stored.get(url, marks[_MARK_LENGTH:])[:_MARK_LENGTH].lower()
            found[plain, marks[:_MARK_LENGTH]] = found[plain, content] = url
    return found
