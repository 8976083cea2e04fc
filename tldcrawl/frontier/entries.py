"""A queued URL, and the few bytes that it takes in Redis. `lua/entries.lua` reads the same layout."""

from __future__ import annotations

import os.path
import re
import struct
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from tldcrawl import urls
from tldcrawl.frontier.families import Prior
from tldcrawl.ordering.strategy import MAX_PRIORITY

MAX_DEPTH = 0xFFFF
_HEAD = struct.Struct(">BBBBBHHHB")
_TAIL = struct.Struct(">BIB")  # the prior, the family, and how much of the referrer is as in the URL
_MAX_REFERRER_LENGTH = 1000
_BARE, _SAMPLE = 64, 128  # flags in the byte of the kind
_NUMBER = re.compile(r"\d+")
_VALUE = re.compile(r"=[^&]*")


class Kind(IntEnum):
    ROBOTS = 0
    PAGE = 1
    FEED = 2
    SITEMAP = 3
    TDMREP = 4
    BULK = 5  # many posts at once, from a site's own interface
    REQUISITE = 6  # a style sheet, font, script or picture of a page
    RENDER = 7  # a round of a stored page in the browser. No request is sent under its lease
    RESOURCE = 8  # a script or data that the browser asked for

    @property
    def serves_page(self) -> bool:
        """Whether it is needed by a page, and so is exempt from the rules that choose among pages."""
        return self in (Kind.REQUISITE, Kind.RENDER, Kind.RESOURCE)

    @property
    def is_site_rules(self) -> bool:
        return self in (Kind.ROBOTS, Kind.TDMREP)


KINDS = {kind.name.lower(): kind for kind in Kind}
"""By the names that `LinkKind`, captures and the fetch log have for them."""


class Entry(NamedTuple):
    """A URL in the frontier. It is a tuple, since one is made for every link and a dataclass is slower."""

    url: str
    kind: Kind = Kind.PAGE
    priority: int = MAX_PRIORITY
    depth: int = 0
    attempts: int = 0
    barren_run: int = 0  # how many pages in a row, on the way here, had no new text
    redirects: int = 0
    parent_template: int = 0
    note: bytes = b""
    owner: str = ""  # of a site's rules: the origin that they are for. Of a RENDER: its rounds so far
    is_bare: bool = False  # a seed that was given without a scheme, so its site may be at https or www
    is_sample: bool = False  # fetched although its URL template has been given up, to see whether that was right
    referrer: str = ""  # the page, sitemap or redirect that led to it
    family: int = 0
    prior: Prior = Prior.VOUCHED
    modified: int = 0  # in a recrawl: when its sitemap says that it last changed, in Unix time

    @property
    def key(self) -> str:
        return seen_key(self.url, self.kind)

    def pack(self, domain: str) -> bytes:
        """The domain is in the list's name, so a space stands for it."""
        before, _, after = self.url.partition("://")[2].partition("/")[0].rpartition(domain)
        text = f"{'s' if self.url[4] == 's' else 'h'}{before} {after}{urls.path_and_query(self.url)}"
        head = _HEAD.pack(
            self.kind | self.is_bare * _BARE | self.is_sample * _SAMPLE,
            self.priority,
            self.attempts,
            min(self.barren_run, 255),
            self.redirects,
            url_template(self.url),
            self.parent_template,
            min(self.depth, MAX_DEPTH),
            len(self.note),
        )
        if self.owner:
            return head + self.note + f"{text}\t{self.owner}".encode()
        return head + self.note + text.encode() + (self._tail() if self.referrer or self.prior else b"")

    def _tail(self) -> bytes:
        referrer = self.referrer if len(self.referrer) <= _MAX_REFERRER_LENGTH else ""
        shared = len(os.path.commonprefix((self.url[:255], referrer)))  # noqa: RUF071
        rest = f"{referrer[shared:]}\n{self.modified}" if self.modified else referrer[shared:]
        return b"\n" + _TAIL.pack(self.prior, self.family, shared) + rest.encode()

    @classmethod
    def unpack(cls, domain: str, packed: bytes) -> Entry:
        kind, priority, attempts, barren_run, redirects, _, parent, depth, note_length = _HEAD.unpack_from(packed)
        end = _HEAD.size + note_length
        address, _, tail = packed[end:].partition(b"\n")
        text, _, owner = address.decode().partition("\t")
        url = ("https://" if text[0] == "s" else "http://") + text[1:].replace(" ", domain, 1)
        note = packed[_HEAD.size : end]
        flags = bool(kind & _BARE), bool(kind & _SAMPLE)
        entry = cls(
            url, Kind(kind % _BARE), priority, depth, attempts, barren_run, redirects, parent, note, owner, *flags
        )
        if not tail:
            return entry
        prior, family, shared = _TAIL.unpack_from(tail)
        rest, _, modified = tail[_TAIL.size :].decode().partition("\n")
        return entry._replace(
            referrer=url[:shared] + rest, family=family, prior=Prior(prior), modified=int(modified or 0)
        )


def seen_key(url: str, kind: Kind) -> str:
    """What the frontier queues only once. A URL that some page takes for a picture may still be a page itself."""
    return f"{url} {kind:d}" if kind >= Kind.REQUISITE and kind.serves_page else url


def url_template(url: str) -> int:
    """A number shared by URLs that one template made: the first folder, the number of folders, the query's names."""
    path, _, query = urls.path_and_query(url).partition("?")
    folders = path.rstrip("/").split("/")[1:-1]
    first = folders[0] if folders else path if query or path == "/" else "*"
    return _template_number(first, len(folders), _VALUE.sub("", query) if query else "")


@lru_cache(maxsize=1024)
def _template_number(first: str, folders: int, names: str) -> int:
    return xxh3_64_intdigest(_NUMBER.sub("0", f"{first} {names}").encode(), folders) & 0xFFFF


def url_hash(url: str) -> int:
    return xxh3_64_intdigest(url.encode()) >> 1
