"""The files of an export, in its folder or its tar file: which are ours, and a hash that follows them when moved."""

from __future__ import annotations

import re
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import xxhash

from tldcrawl.corpus.export import leipzig, spreadsheets
from tldcrawl.errors import UserError

TAR = ".tar.gz"
DAMAGE = (OSError, EOFError, ValueError, zlib.error, tarfile.TarError, UserError)
"""What reading a damaged export raises."""
PACKAGE = r"(?P<package>(?P<language>[a-z]{3})(-[a-z0-9-]+)?_web(?P<filters>-[a-z0-9-]+)?(_\d{4})?_(?P<size>\d+[KM]?))"
"""The name that each of an export's files starts with, and its folder too until the user renames it."""
_ENDINGS = {
    "leipzig": [*(f"-{table}.txt" for table in leipzig.QUERIES), "-import.sql"],
    "csv": [f"-{table}.csv" for table in spreadsheets.QUERIES],
    "vertical": [".vert", ""],
    "conllu": [".conllu"],
    "text": [".txt"],
}
_PLACE_IN_REGISTRY = re.compile(rb"^(?:PATH|VERTICAL) .*", re.MULTILINE)


def tar_of(folder: Path) -> Path:
    return folder.with_name(folder.name + TAR)


def own_name(file_name: str, format_name: str) -> re.Match[str] | None:
    """A match of `PACKAGE`, if this format writes a file of such a name."""
    return re.fullmatch(f"{PACKAGE}(?:{'|'.join(map(re.escape, _ENDINGS[format_name]))})", file_name)


def own_files(folder: Path, format_name: str) -> list[Path]:
    """Without those that the user has put there."""
    if format_name == "huggingface":
        return sorted(folder.glob("????/part-*.parquet"))
    return sorted(path for path in folder.glob("*") if own_name(path.name, format_name) and path.is_file())


def opened(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """A file's name and bytes, or those of each file in a tar file as far as that can be read."""
    if not path.name.endswith(TAR):
        with path.open("rb") as file:
            yield path.name, file
        return
    with suppress(FileNotFoundError, EOFError, zlib.error, tarfile.TarError), tarfile.open(path) as tar:
        for member in tar:
            if member.isfile() and (packed := tar.extractfile(member)):
                yield Path(member.name).name, packed


def content_of(folder: Path, format_name: str) -> str:
    """The package's name and a hash of its files, or the empty string if it has none. A move changes neither."""
    package, hashes = "", []
    for path in own_files(folder, format_name) or [tar_of(folder)]:
        for name, file in opened(path):
            own = format_name != "huggingface" and own_name(name, format_name)
            if not own and path.name.endswith(TAR):
                continue
            package, digest = own["package"] if own else "", xxhash.xxh3_64()
            for block in iter(partial(file.read, 1 << 20), b""):
                digest.update(_PLACE_IN_REGISTRY.sub(b"", block) if name == package else block)
            hashes.append(digest.digest())
    return f"{package} {xxhash.xxh3_64_hexdigest(b''.join(sorted(hashes)))}" if hashes else ""
