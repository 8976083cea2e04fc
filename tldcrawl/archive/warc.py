"""WARC 1.1 records as bytes: making ours, and taking anyone's apart."""

from __future__ import annotations

import hashlib
import io
import re
import uuid
from base64 import b32encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from warcio import StatusAndHeaders, WARCWriter
from warcio.recordloader import ArcWarcRecord

from tldcrawl import __version__
from tldcrawl.archive.manifest import now
from tldcrawl.http.messages import head_length, header_lines, parse_head, parse_headers, without_chunking
from tldcrawl.records import Capture, LinkKind, WarcPlace

RECORD_END = b"\r\n\r\n"
ORIGINAL_PREFIX = "X-Crawler-"  # as Common Crawl keeps the headers that it has to change
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"

Fields = dict[str, str]


@dataclass(frozen=True, slots=True)
class EarlierCapture:
    """The response that an earlier crawl stored for a URL, and the validators that ask whether it has changed."""

    etag: str
    last_modified: str
    date: str
    record_id: str
    digest: str  # of the payload, as `payload_digest` gives it


@dataclass(frozen=True)
class Record:
    fields: Fields  # names in lower case
    block: bytes

    @property
    def kind(self) -> str:
        return self.fields.get("warc-type", "").lower()

    @property
    def url(self) -> str:
        return self.fields.get("warc-target-uri", "").strip("<>")  # wget wraps it, as WARC 1.0's grammar said

    @property
    def id(self) -> str:
        return self.fields.get("warc-record-id", "")

    @property
    def date(self) -> str:
        return self.fields.get("warc-date", "")

    @cached_property
    def payload_start(self) -> int:
        return head_length(self.block) or len(self.block)

    def capture(self, place: WarcPlace | None = None) -> Capture | None:
        """The HTTP response in the block, if there is one."""
        if not (head := parse_head(self.block[: self.payload_start])):
            return None
        body = self.block[self.payload_start :]
        return Capture(
            url=self.url,
            date=self.date,
            status=head.status,
            headers=head.headers,
            body=without_chunking(body) if head.is_chunked else body,
            reason=head.reason,
            protocol=head.protocol,
            address=self.fields.get("warc-ip-address", ""),
            truncated=self.fields.get("warc-truncated", ""),
            kind=self.fields.get("tldcrawl-kind", LinkKind.PAGE),
            site=self.fields.get("tldcrawl-site", ""),
            place=place,
        )


def parse_fields(head: bytes) -> Fields:
    return {name.lower(): value for name, value in parse_headers(head.decode("utf-8", "replace"))}


def parse_record(data: bytes) -> Record:
    """Raises ValueError unless `data` is exactly one record, as each member of our WARCs is."""
    head, _, rest = data.partition(RECORD_END)
    fields = parse_fields(head)
    length = int(fields.get("content-length", ""))
    if not head.startswith(b"WARC/") or rest[length:] != RECORD_END:
        raise ValueError("not one whole WARC record")
    return Record(fields, rest[:length])


def digest(*pieces: bytes) -> str:
    sha1 = hashlib.sha1(usedforsecurity=False)
    for piece in pieces:
        sha1.update(piece)
    return f"sha1:{b32encode(sha1.digest()).decode()}"


def payload_digest(capture: Capture) -> str:
    return digest(capture.body)


def has_right_digests(record: Record) -> bool:
    """Judges the SHA-1 digests that we write. A revisit's payload is in another record."""
    stated = {"warc-block-digest": record.block}
    if record.kind == "response":
        stated["warc-payload-digest"] = record.block[record.payload_start :]
    return all(
        record.fields[name] == digest(data)
        for name, data in stated.items()
        if re.fullmatch(r"sha1:.{32}", record.fields.get(name, ""))
    )


def new_record_id() -> str:
    return f"<urn:uuid:{uuid.uuid4()}>"


class _HeadAsServed(StatusAndHeaders):  # type: ignore[misc]
    """warcio would percent-encode the bytes above ASCII in an HTTP head."""

    def __init__(self, head: bytes) -> None:
        super().__init__("HTTP", [])
        self.headers_buff = head

    def compute_headers_buffer(self, header_filter: object = None) -> None:
        pass


def record_bytes(fields: Fields, head: bytes, payload: bytes = b"") -> bytes:
    """Not compressed, since warcio's gzip takes 20 times as long as ISA-L's. Fields with no value are left out."""
    fields = fields | {"WARC-Block-Digest": digest(head, payload)}
    record = ArcWarcRecord(
        "warc",
        fields["WARC-Type"],
        StatusAndHeaders("", [(name, _one_line(value)) for name, value in fields.items() if value], "WARC/1.1"),
        io.BytesIO(payload),
        _HeadAsServed(head) if head else None,
        fields["Content-Type"],
        len(payload),
        payload_length=len(payload),
    )
    WARCWriter(written := io.BytesIO(), gzip=False).write_record(record)
    return written.getvalue()


def warcinfo_bytes(record_id: str, filename: str, about: Mapping[str, str]) -> bytes:
    fields = {
        "WARC-Type": "warcinfo",
        "WARC-Record-ID": record_id,
        "WARC-Date": now(),
        "WARC-Filename": filename,
        "Content-Type": "application/warc-fields",
    }
    about = {"software": f"tldcrawl {__version__}", "format": "WARC File Format 1.1", **about}
    return record_bytes(fields, b"", header_lines(about.items()).encode("utf-8", "replace"))


def request_bytes(capture: Capture, response_id: str) -> bytes:
    fields = _exchange_fields("request", capture, "request") | {"WARC-Concurrent-To": response_id}
    return record_bytes(fields, capture.request)


def response_record(capture: Capture) -> tuple[Fields, bytes]:
    fields = _exchange_fields("response", capture, "response") | {
        "WARC-Payload-Digest": payload_digest(capture),
        "WARC-Truncated": capture.truncated,
    }
    return fields, record_bytes(fields, _http_head(capture, _stored_headers(capture)), capture.body)


def revisit_record(capture: Capture, earlier: EarlierCapture) -> tuple[Fields, bytes]:
    """A 304 need not repeat the validators, so the record carries them for the crawl after this one."""
    fields = _exchange_fields("revisit", capture, "response") | {
        "WARC-Profile": _PROFILES + ("server-not-modified" if capture.status == 304 else "identical-payload-digest"),
        "WARC-Refers-To": earlier.record_id,
        "WARC-Refers-To-Target-URI": capture.url,
        "WARC-Refers-To-Date": earlier.date,
        "WARC-Payload-Digest": earlier.digest,
        "WARC-Etag": capture.header("ETag") or earlier.etag,
        "WARC-Last-Modified": capture.header("Last-Modified") or earlier.last_modified,
    }
    return fields, record_bytes(fields, _http_head(capture, _stored_headers(capture)))


def _exchange_fields(kind: str, capture: Capture, message: str) -> Fields:
    return {
        "WARC-Type": kind,
        "WARC-Record-ID": new_record_id(),
        "WARC-Date": capture.date,
        "WARC-Target-URI": capture.url,
        "WARC-IP-Address": capture.address,
        "Tldcrawl-Kind": "" if capture.kind == LinkKind.PAGE else capture.kind,
        "Tldcrawl-Site": capture.site,
        "Content-Type": f"application/http; msgtype={message}",
    }


def _stored_headers(capture: Capture) -> list[tuple[str, str]]:
    """Headers that would misdescribe the stored body are renamed, and its true length is added."""
    if capture.status in (204, 304) and not capture.body:
        return list(capture.headers)
    length = str(len(capture.body))
    stored = []
    for name, value in capture.headers:
        wrong = name.lower() == "transfer-encoding" or (name.lower() == "content-length" and value.strip() != length)
        stored.append((ORIGINAL_PREFIX + name if wrong else name, value))
    if tuple(stored) != capture.headers and all(name.lower() != "content-length" for name, _ in stored):
        stored.append(("Content-Length", length))
    return stored


def _http_head(capture: Capture, headers: Iterable[tuple[str, str]]) -> bytes:
    status = _one_line(f"{capture.protocol} {capture.status} {capture.reason}")
    return f"{status}\r\n{header_lines(headers)}\r\n".encode("latin-1", "replace")


def _one_line(text: str) -> str:
    return text.replace("\r", " ").replace("\n", " ")
