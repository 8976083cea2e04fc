"""Files that someone hands over, such as PDFs: finding them and storing them whole.

They become `resource` records in the output folder's own WARCs, which are then ingested like any archive. So `forget`,
`verify`, `pack` and a later `ingest --ocr` treat them as they treat a crawl's files.
"""

from __future__ import annotations

import os
import secrets
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tldcrawl.batches import batches
from tldcrawl.durable import remove_abandoned, replacing
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import FILE_TIME, SUFFIXES
from tldcrawl.folder.manifest import is_crawl_folder, now
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.ingest.addresses import HandedFile, address, settled_addresses
from tldcrawl.ingest.datasets import DATASET_NAME
from tldcrawl.ingest.finding import archives_in, loose_files
from tldcrawl.progress import tracked
from tldcrawl.records import WarcPlace
from tldcrawl.text.documents.formats import BY_EXTENSION, format_of
from tldcrawl.warc import cdxj
from tldcrawl.warc.gzip_members import compress
from tldcrawl.warc.reader import ARCHIVE_NAME, MAX_FILE_BYTES
from tldcrawl.warc.records import digest, file_record, new_record_id, parse_record, warcinfo_bytes

_PREFIX = "files-"
_WARC_BYTES = 256 << 20  # of files. An interrupted run loses at most one such WARC
_SNIFFED_BYTES = 1 << 20
_TEXT_TYPES = {"txt": "text/plain", "html": "text/html", "htm": "text/html"}


@dataclass
class Handover:
    """The paths that the user named, sorted into files to store and the rest."""

    source: str = ""
    files: list[HandedFile] = field(default_factory=list)
    archives: list[Path] = field(default_factory=list)  # to be given to `find_archives`
    passed_over: Counter[str] = field(default_factory=Counter)  # files of folders, by extension or reason
    changed: int = 0  # files whose address was stored before, with other content


def sort_inputs(paths: Sequence[Path], source: str = "") -> Handover:
    """`source` is a URL or a name. Without one, plain text and HTML are not taken, since a README is no document."""
    types = {extension: one.media_type for extension, one in BY_EXTENSION.items()} | (_TEXT_TYPES if source else {})
    handover, found = Handover(source), dict[Path, tuple[str, Path]]()
    for given in paths:
        if given.is_dir() and not is_crawl_folder(given):
            loose = [path for path in loose_files(given) if not _is_archive(path) and not path.name.startswith("~$")]
            taken = {path: media_type for path in loose if (media_type := _media_type(path, types))}
            if taken:
                handover.passed_over.update(_extension(one) or "no extension" for one in loose if one not in taken)
            handover.archives += archives_in(given) if taken else [given]
        elif given.is_file() and not _is_archive(given) and (media_type := _media_type(given, types)):
            if given.stat().st_size > MAX_FILE_BYTES or not given.stat().st_size:
                size = f"over {MAX_FILE_BYTES >> 20} MiB. Split it" if given.stat().st_size else "empty. Copy it again"
                raise UserError(f"{given} is {size}, or leave it out.")
            taken = {given: media_type}
        else:
            taken = {}
            handover.archives.append(given)
        root = _absolute(given if given.is_dir() else given.parent)
        found |= {_absolute(path): (media_type, root) for path, media_type in taken.items()}
    if source and not found:
        raise UserError("--source is for PDF, office and text files, and none was named. Leave it out.")
    is_one_file = len(found) == 1 and not any(map(Path.is_dir, paths))
    for path, (media_type, root) in found.items():
        name = source or ("files" if root == Path(os.environ.get("HOME", "")) else "")  # not the user's own name
        handover.files.append(HandedFile(path, address(path, root, name, is_one_file), media_type, root))
    return handover


def store(handover: Handover, out: Path, takedowns: Takedowns) -> list[Path]:
    """Stores the files that are new or changed. Returns the WARCs that hold all of them. Needs the folder's lock."""
    (folder := out / "warc").mkdir(exist_ok=True)
    remove_abandoned(folder)
    stored = {
        row["url"]: (row["digest"], warc)
        for warc in sorted(folder.glob(f"{_PREFIX}*{SUFFIXES['warc']}"))
        for row in map(cdxj.parse_line, cdxj.index_lines(warc))
    }
    files = [file for file in handover.files if 0 < file.path.stat().st_size <= MAX_FILE_BYTES]
    handover.passed_over += Counter({f"empty or over {MAX_FILE_BYTES >> 20} MiB": len(handover.files) - len(files)})
    digests = {
        file: digest(file.path.read_bytes()).removeprefix("sha1:")
        for file in tracked(files, "Files checked", len(files))
    }
    settled = settled_addresses(digests, handover.source, {url: old[0] for url, old in stored.items()}, takedowns)
    handover.files, holding, new = [replace(file, url=settled[file]) for file in files], [], []
    for file, its_digest in zip(handover.files, digests.values(), strict=True):
        if takedowns.covers(file.url):
            handover.passed_over["forgotten"] += 1
        elif (old := stored.get(file.url)) and old[0] == its_digest:
            holding.append(old[1])
        else:
            handover.changed += file.url in stored
            new.append(file)
    groups = batches(tracked(new, "Files stored", len(new)), lambda file: file.path.stat().st_size, _WARC_BYTES)
    return [*sorted(set(holding)), *(_write_warc(folder, group) for group in groups)]


def _write_warc(folder: Path, files: Sequence[HandedFile]) -> Path:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)  # the names sort as the WARCs were written
    stamp = f"{time.strftime(FILE_TIME, time.gmtime(seconds))}{nanoseconds:09}"
    path, index = folder / f"{_PREFIX}{stamp}-{secrets.token_hex(3)}{SUFFIXES['warc']}", []
    with replacing(path) as stream:
        stream.write(compress(warcinfo_bytes(new_record_id(), path.name, {"description": "files handed over"})))
        for file in files:
            record = file_record(file.url, now(), file.media_type, file.path.read_bytes())
            offset, length = stream.tell(), stream.write(compress(record))
            index.append(cdxj.record_line(parse_record(record), WarcPlace(path.name, offset, length)))
    cdxj.write_index(path, index)
    return path


def _is_archive(path: Path) -> bool:
    return bool(ARCHIVE_NAME.fullmatch(path.name) or DATASET_NAME.fullmatch(path.name))


def _extension(path: Path) -> str:
    return path.suffix[1:].lower()


def _media_type(path: Path, types: dict[str, str]) -> str:
    """By its extension or else, since a download may lack one, by its bytes. Empty if it is no document."""
    if known := types.get(_extension(path)):
        return known
    with path.open("rb") as stream:
        found = format_of("", stream.read(_SNIFFED_BYTES))
    return found.media_type if found else ""


def _absolute(path: Path) -> Path:
    """A link keeps its own name."""
    return Path(os.path.abspath(path))  # noqa: PTH100
