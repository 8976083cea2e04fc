"""The CDXJ index beside each finished WARC."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import orjson

from tldcrawl import urls
from tldcrawl.archive.gzip_members import whole_members
from tldcrawl.archive.warc import Record, parse_record
from tldcrawl.durable import replacing
from tldcrawl.records import Capture, WarcPlace

_WWW = re.compile(r"^www\d*\.")


def index_path(warc: Path) -> Path:
    return warc.with_name(warc.name.removesuffix(".warc.gz") + ".cdxj")


def surt(url: str) -> str:
    """The key that replay tools look up: `https://www.kvf.fo/A/?b=1&a=2` is `fo,kvf)/a?a=2&b=1`."""
    host = urls.host(url)
    port = urls.origin(url).partition(f"//{host}")[2]
    path, _, query = urls.path_and_query(url).lower().partition("?")
    labels = reversed(_WWW.sub("", host.strip("[].")).split("."))
    parameters = sorted(query.split("&"), key=lambda parameter: parameter.split("=", 1))
    path = "/" + "/".join(filter(None, path.split("/")))
    return f"{','.join(labels)}{port}){path}{'?' if query else ''}{'&'.join(parameters)}"


def index_line(capture: Capture, kind: str, digest: str, place: WarcPlace) -> bytes:
    row = {
        "url": capture.url,
        "mime": "warc/revisit" if kind == "revisit" else capture.media_type or "unk",
        "status": str(capture.status),
        "digest": digest.removeprefix("sha1:"),
        "length": str(place.length),
        "offset": str(place.offset),
        "filename": place.file,
    }
    key = f"{surt(urls.absolute(capture.url) or 'http://invalid/')} {re.sub(r'[^0-9]', '', capture.date)[:14]} "
    return key.encode() + orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)


def record_line(record: Record, place: WarcPlace) -> bytes | None:
    """Only responses and revisits are indexed."""
    capture = record.capture() if record.kind in ("response", "revisit") else None
    return index_line(capture, record.kind, record.fields.get("warc-payload-digest", ""), place) if capture else None


def scan(stream: BinaryIO, filename: str) -> tuple[list[bytes], int]:
    """The index lines of a WARC's whole records, and the offset at which those records end."""
    lines, end = [], 0
    for member in whole_members(stream):
        try:
            record = parse_record(member.data)
        except ValueError:
            break
        if line := record_line(record, WarcPlace(filename, member.offset, member.length)):
            lines.append(line)
        end = member.end
    return lines, end


def write_index(warc: Path, lines: Iterable[bytes]) -> None:
    with replacing(index_path(warc)) as stream:
        stream.writelines(sorted(lines))


def is_current(warc: Path, lines: Iterable[bytes]) -> bool:
    index = index_path(warc)
    return index.is_file() and index.read_bytes() == b"".join(sorted(lines))


def read_index(warc: Path) -> Iterator[dict[str, str]]:
    with index_path(warc).open("rb") as lines:
        for line in lines:
            yield orjson.loads(line.split(b" ", 2)[-1])
