"""The CDXJ index beside each finished WARC: a sorted line for each capture, by which replay tools find its record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import orjson

from tldcrawl import urls
from tldcrawl.archive.gzip_members import Damage, DamageError, members_and_damage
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


def record_line(record: Record, place: WarcPlace) -> bytes:
    """The index line of a response or a revisit. Other records have none."""
    capture = record.capture() if record.kind in ("response", "revisit") else None
    return index_line(capture, record.kind, record.fields.get("warc-payload-digest", ""), place) if capture else b""


def scan(stream: BinaryIO, filename: str) -> Iterator[tuple[Record, WarcPlace] | Damage]:
    """Each record of one of our WARCs with its place, and a Damage wherever something else stands."""
    for member in members_and_damage(stream):
        if isinstance(member, Damage):
            yield member
            continue
        try:
            yield parse_record(member.data), WarcPlace(filename, member.offset, member.length)
        except DamageError:
            yield Damage(member.offset, is_tail=False)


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
