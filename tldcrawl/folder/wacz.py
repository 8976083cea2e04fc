"""Packing crawl folders as one WACZ 1.1.1 file: their WARCs, one index and a list of pages, in a zip.

Indexes and pages are sorted in a temporary SQLite database, so memory does not grow with the crawl.
"""

from __future__ import annotations

import hashlib
import re
import sqlite3
import struct
import time
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from tldcrawl import __version__, urls
from tldcrawl.durable import replacing, rewriting
from tldcrawl.errors import UserError
from tldcrawl.folder.forget import blank_record, with_sources
from tldcrawl.folder.layout import all_files, read_documents, read_seeds
from tldcrawl.folder.lookup import record_at
from tldcrawl.folder.manifest import now, require_crawl_folder
from tldcrawl.folder.takedowns import Takedowns, read_takedowns
from tldcrawl.progress import Progress, tracked
from tldcrawl.warc import cdxj
from tldcrawl.warc.gzip_members import Damage, compress
from tldcrawl.warc.open_files import OPEN, finished_path, open_part_file
from tldcrawl.warc.records import has_right_digests

_BLOCK_LINES = 1024  # of the index, in one gzip member, which a replay tool fetches by its range
_WWW = re.compile(r"^www\d*\.")
_SCHEMA = """
    CREATE TABLE lines (line BLOB, url TEXT, digest TEXT, is_revisit INTEGER);
    CREATE TABLE second_lines (line BLOB);
    CREATE TABLE pages (url TEXT, date TEXT, title TEXT, is_entry INTEGER);
"""
_PAGES = """
    SELECT url, max(date), title FROM pages WHERE is_entry = ? AND url IN (SELECT url FROM lines) GROUP BY url
"""
_SORTED_LINES = "SELECT line FROM lines UNION ALL SELECT line FROM second_lines ORDER BY line"
_ORIGINALS_OF_CHANGED_URLS = """
    SELECT line FROM lines WHERE NOT is_revisit AND digest IN (SELECT digest FROM lines WHERE is_revisit)
    AND url IN (SELECT url FROM lines WHERE NOT is_revisit GROUP BY url HAVING count(*) > 1)
"""
_ORPHANS = (
    "SELECT count(*) FROM lines WHERE is_revisit AND digest NOT IN (SELECT digest FROM lines WHERE NOT is_revisit)"
)


@dataclass
class Packed:
    """Counts of what went into a WACZ."""

    warcs: int = 0
    captures: int = 0
    pages: int = 0
    left_out: int = 0  # records on a takedown list that were still in the folders
    orphans: int = 0  # revisits whose original is not in the package
    damage: list[str] = field(default_factory=list)  # where each stretch starts that was left out as damaged


def pack(folders: Sequence[Path], out: Path, title: str = "") -> Packed:
    """The folders are not changed, and may be those of a running crawl. `out` appears only when it is whole."""
    for folder in folders:
        require_crawl_folder(folder)
    if out.is_dir() or out.suffix.lower() != ".wacz":
        raise UserError(f"{out} is no name for a WACZ. Give --out a file name that ends in .wacz.")
    if not any(all_files(folder, "warc") for folder in folders):
        raise UserError(f"{folders[0]} has no WARC files to pack. Name a crawl's own folder, not one from `ingest`.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for folder in {folder.resolve() for folder in folders}:
            stack.enter_context(rewriting(folder))
        takedowns = read_takedowns(*folders)
        for folder in folders if takedowns else ():
            takedowns = with_sources(folder, takedowns)
        database = stack.enter_context(closing(sqlite3.connect("")))
        package = stack.enter_context(zipfile.ZipFile(stack.enter_context(replacing(out)), "w"))
        try:
            return _Packer(package, database, takedowns).pack(folders, title or out.stem)
        except sqlite3.OperationalError as error:
            raise UserError(f"cannot sort the index: {error}. Set TMPDIR to a folder with more room.") from None


@dataclass
class _Packer:
    package: zipfile.ZipFile
    database: sqlite3.Connection
    takedowns: Takedowns
    packed: Packed = field(default_factory=Packed)
    resources: list[dict[str, object]] = field(default_factory=list)

    def pack(self, folders: Sequence[Path], title: str) -> Packed:
        self.database.executescript(_SCHEMA)
        warcs = {finished_path(path).name: path for folder in folders for path in all_files(folder, "warc")}
        progress = Progress("Records packed")
        for name, path in warcs.items():
            _check_length(path)
            self._add(f"archive/{name}", self._sound_records(path, progress))
        self.packed.warcs = len(warcs)
        [self.packed.orphans] = self.database.execute(_ORPHANS).fetchone()
        self._date_originals_exactly(warcs)
        blocks = [b'!meta 0 {"format": "cdxj-gzip-1.0", "filename": "index.cdx.gz"}\n']
        self._add("indexes/index.cdx.gz", self._index_pieces(blocks))
        self._add("indexes/index.idx", blocks)
        for folder in folders:
            self._note_pages(folder)
        self._add("pages/pages.jsonl", self._page_lines("pages", "Seeds and front pages", is_entry=True))
        self._add("pages/extraPages.jsonl", self._page_lines("extra-pages", "Other pages", is_entry=False))
        about = {"profile": "data-package", "wacz_version": "1.1.1", "title": title, "created": now()}
        about["software"] = f"tldcrawl {__version__}"
        digest = self._add("datapackage.json", [orjson.dumps(about | {"resources": self.resources})])
        self._add("datapackage-digest.json", [orjson.dumps({"path": "datapackage.json", "hash": digest})])
        return self.packed

    def _add(self, path: str, pieces: Iterable[bytes]) -> str:
        """What is gzipped is stored as it is, so that a record can be read by its range. Gives the hash."""
        member, digest, size = zipfile.ZipInfo(path, time.gmtime()[:6]), hashlib.sha256(), 0
        member.compress_type = zipfile.ZIP_STORED if path.endswith(".gz") else zipfile.ZIP_DEFLATED
        member.external_attr = 0o644 << 16
        # ZIP64 adds an extra field to a small member's local header alone. ReplayWeb.page allows for that only if the
        # central directory has an extra field too, so each member gets one: its "extended timestamp".
        member.extra = struct.pack("<2HBI", 0x5455, 5, 1, int(time.time()))
        with self.package.open(member, "w", force_zip64=True) as stream:
            for piece in pieces:
                size += stream.write(piece)
                digest.update(piece)
        name, hashed = path.rpartition("/")[2].lower(), f"sha256:{digest.hexdigest()}"
        self.resources.append({"name": name, "path": path, "hash": hashed, "bytes": size, "type": "file"})
        return hashed

    def _sound_records(self, path: Path, progress: Progress) -> Iterator[bytes]:
        """A blank of the same size takes the place of damage and of what is taken down, so that no record moves."""
        if not (scanned := open_part_file(path)):
            return
        with scanned, open_part_file(path) or scanned as copied:
            for found in cdxj.scan(scanned, finished_path(path).name):
                if isinstance(found, Damage) and path.name.endswith(OPEN):
                    return
                if isinstance(found, Damage) or not has_right_digests(found[0]):
                    offset = found.offset if isinstance(found, Damage) else found[1].offset
                    self.packed.damage.append(f"{path} at offset {offset}")
                    continue
                record, place = found
                if gap := copied.read(place.offset - copied.tell()):
                    yield blank_record(len(gap))
                member, line = copied.read(place.length), cdxj.record_line(record, place)
                if self.takedowns and self.takedowns.covers_capture(urls.canonical(record.url) or "", record.id):
                    self.packed.left_out += bool(line)
                    yield blank_record(place.length)
                else:
                    self._note_line(line, record.url)
                    yield member
                progress.advance()

    def _note_line(self, line: bytes, url: str) -> None:
        """pywb and ReplayWeb.page look some URLs up under different keys, and such a URL gets a line for each."""
        if not line or line.startswith(cdxj.CONVERSION_KEY):
            return
        row, (key, date, _) = cdxj.parse_line(line), line.split(b" ", 2)
        if (is_revisit := row.get("mime") == cdxj.REVISIT_TYPE) and row.get("status") == "304":
            row["status"] = "200"  # its original's. ReplayWeb.page would answer with the 304, and no body
        rest = b" %b %b\n" % (date, orjson.dumps(row))
        self.database.execute(
            "INSERT INTO lines VALUES (?, ?, ?, ?)", (key + rest, url, row.get("digest", ""), is_revisit)
        )
        if (second_key := _replayweb_key(url) or key) != key:
            self.database.execute("INSERT INTO second_lines VALUES (?)", (second_key + rest,))
        self.packed.captures += 1

    def _date_originals_exactly(self, warcs: dict[str, Path]) -> None:
        """For a revisit, ReplayWeb.page takes the first response from the millisecond of its original on. The index
        has whole seconds, so it would pass over the original and show a later version. A further line prevents that."""
        for (line,) in self.database.execute(_ORIGINALS_OF_CHANGED_URLS):
            row = cdxj.parse_line(line)
            if (path := warcs.get(row["filename"])) and (record := record_at(path, int(row["offset"]))):
                date = "".join(filter(str.isdigit, record.date)).ljust(17, "0")[:17].encode()
                exact = b"%b %b %b" % (_replayweb_key(row["url"]), date, line.split(b" ", 2)[2])
                self.database.execute("INSERT INTO second_lines VALUES (?)", (exact,))

    def _index_pieces(self, blocks: list[bytes]) -> Iterator[bytes]:
        """Adds a line to `blocks` for each piece."""
        lines, offset = self.database.execute(_SORTED_LINES), 0
        while rows := lines.fetchmany(_BLOCK_LINES):
            piece = compress(b"".join(line for (line,) in rows))
            place = {"offset": offset, "length": len(piece), "digest": f"sha256:{hashlib.sha256(piece).hexdigest()}"}
            blocks.append(b" ".join([*rows[0][0].split(b" ", 2)[:2], orjson.dumps(place)]) + b"\n")
            offset += len(piece)
            yield piece

    def _note_pages(self, folder: Path) -> None:
        seeds = {url for url, _ in read_seeds(folder)}
        rows = (
            (page.url, page.date, page.title, page.url in seeds or page.url.split("/", 3)[3:] == [""])
            for page in tracked(read_documents(folder, include_open=True), "Pages listed")
        )
        self.database.executemany("INSERT INTO pages VALUES (?, ?, ?, ?)", rows)

    def _page_lines(self, name: str, title: str, is_entry: bool) -> Iterator[bytes]:
        yield orjson.dumps({"format": "json-pages-1.0", "id": name, "title": title}) + b"\n"
        for url, date, page_title in self.database.execute(_PAGES, (is_entry,)):
            self.packed.pages += 1
            row = {"id": str(self.packed.pages), "url": url, "ts": f"{date[:19]}Z", "title": page_title or url}
            yield orjson.dumps(row) + b"\n"


def _check_length(warc: Path) -> None:
    """A copy that broke off may end with a whole record, and then only its index tells."""
    if warc.name.endswith(OPEN) or not cdxj.index_path(warc).is_file():
        return
    try:
        end = max((int(row["offset"]) + int(row["length"]) for row in cdxj.read_index(warc)), default=0)
    except (ValueError, KeyError):
        raise UserError(f"the index of {warc} is damaged. Run `tldcrawl verify --repair` on its folder.") from None
    if end > warc.stat().st_size:
        raise UserError(
            f"{warc} is shorter than its index says. Restore it from a copy, or run `tldcrawl verify --repair` on "
            "its folder to keep what is left."
        )


def _replayweb_key(url: str) -> bytes:
    """The SURT by which ReplayWeb.page picks a block of the index. Unlike pywb's, it keeps a last slash and escapes."""
    if not (address := urls.absolute(url)):
        return b""
    host = urls.host(address)
    port = urls.origin(address).partition(f"//{host}")[2]
    path, _, query = urls.path_and_query(address).lower().partition("?")
    reversed_host = ",".join(reversed(_WWW.sub("", host).split(".")))
    return f"{reversed_host}{port}){path}{'?' if query else ''}{'&'.join(sorted(query.split('&')))}".encode()
