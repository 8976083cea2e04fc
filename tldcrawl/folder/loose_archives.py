"""Takedowns in archives that are in no crawl folder: WACZ files, and other tools' WARC, WET and ARC files."""

from __future__ import annotations

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import orjson

from tldcrawl import urls
from tldcrawl.errors import UserError
from tldcrawl.folder.forget import blank_records
from tldcrawl.folder.layout import all_files
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.folder.wacz import pack
from tldcrawl.warc.gzip_members import GZIP_MAGIC, DamageError
from tldcrawl.warc.gzip_stream import Unpacked
from tldcrawl.warc.open_files import OPEN, finished_path
from tldcrawl.warc.reader import Format, Found, Warn, archive_format, read_records

_NAME = re.compile(r"[^.].*\.(?:warc|wacz|arc|wet|wat|source)(?:\.(?:gz|zst|bz2|xz))?(?:\.open)?", re.IGNORECASE)
_ABOUT_A_PAGE = re.compile(r"^urn:[\w-]+:(?=http)")  # as Browsertrix stores a page's text and screenshots
_ARC_1_FIELDS = 5


def is_archive_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def urls_held(archive: Path, takedowns: Takedowns) -> tuple[set[str], list[str]]:
    """The taken-down URLs of which an archive has a record, and what kept any part of it from being read."""
    held, problems = set[str](), list[str]()
    try:
        if archive.stat().st_size:
            held.update(
                url for url, _ in _covered(archive, takedowns, lambda text: problems.append(f"{archive}: {text}"))
            )
    except (UserError, OSError) as error:
        problems.append(str(error))
    return held, problems


def clear_archive(archive: Path, takedowns: Takedowns, crawls: Sequence[Path]) -> bool:
    """Packs a WACZ again from those of `crawls` that it was packed from, or blanks the records of a WARC or ARC.

    False if it was not changed: it is a link or still open, or its records cannot be replaced one by one.
    """
    if archive.is_symlink() or archive.name.endswith(OPEN):
        return False
    if (kind := archive_format(archive)) == Format.WACZ:
        return _pack_again(archive, crawls)
    found = [one.place for _, one in _covered(archive, takedowns)]
    if len(places := [place for place in found if place and place.length]) < len(found):
        return False
    with archive.open("rb") as stream, suppress(UserError, DamageError):
        is_gzip = stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC
        if kind == Format.WARC or len(Unpacked(stream, is_gzip, 0).readline(1 << 13).split()) == _ARC_1_FIELDS:
            blank_records(archive, places, is_gzip, is_arc=kind == Format.ARC)
            return True
    return False


def _covered(archive: Path, takedowns: Takedowns, warn: Warn = lambda _: None) -> Iterator[tuple[str, Found]]:
    for found in read_records(archive, archive_format(archive), 0, warn):
        url = urls.canonical(_ABOUT_A_PAGE.sub("", found.record.url))
        if url and takedowns.covers_capture(url, found.record.id):
            yield url, found


def _pack_again(wacz: Path, crawls: Sequence[Path]) -> bool:
    """The names of a crawl's WARCs are unique, so they tell where a package came from, wherever it has been moved."""
    owners = {f"archive/{finished_path(path).name}": crawl for crawl in crawls for path in all_files(crawl, "warc")}
    with suppress(zipfile.BadZipFile, KeyError, ValueError, AttributeError, UserError):
        with zipfile.ZipFile(wacz) as package:
            about = orjson.loads(package.read("datapackage.json"))
            sources = {owners[name] for name in package.namelist() if name.startswith("archive/")}
        if sources and about["software"].startswith("tldcrawl "):
            pack(sorted(sources), wacz, about["title"])
            return True
    return False
