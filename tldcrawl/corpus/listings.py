"""Which page repeated text belongs to: an article, rather than the tag, category and front pages that list it.

A listing shows by its address, or by its text: that comes from many other pages, each of which has only its own part.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from tldcrawl import urls
from tldcrawl.corpus.dedup import text_key
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import part_name, read_range, table_of, write_query
from tldcrawl.engine.shuffle import Shuffle, partitions_for
from tldcrawl.engine.stages import Task
from tldcrawl.records import Flag

_LISTING = re.compile(
    r"""
      /(?:tags?|tagged|tagar|category|categories|kategori[ae]?|labels?|topics|topik|rubrik|authors?|penulis|taxonomy/term)
        (?:/[^/?]{1,40}){0,2}/?(?:\?|$)
    | /(?:page|halaman|side|seite)/\d+/?(?:\?|$)
    | ^(?:/[a-z-]+)?/(?:19|20)\d\d(?:/[01]?\d(?:/[0-3]?\d)?)?/?(?:\?|$)
    | /(?:search|archives?|arsip|arkiv|indeks|latest)/?(?:\?|$)
    | _archive\.html
    | [?&](?:tag|cat|author|m|paged|s|updated-max)=
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SLUG = re.compile(r"/(?:[^/?-]+-){4}[^/?]+/?$|/\d+-[^/?]+/?$")  # an article may be filed under /category/news/
_FRONT_PAGE = re.compile(r"/(?:[a-z]{2}/?|(?:index|default|home)\.\w+)?", re.IGNORECASE)
_FRONT_PAGE_GROUPS = 3  # it is mostly a listing, but a site of one page has nothing else
_OPENING = 60  # characters; a teaser is often cut short
_KEYS_PER_PARTITION = 1_000_000

_OPENINGS = pa.schema([("key", pa.uint64()), ("document", pa.int64())])
_GROUPS = pa.schema([("document", pa.int64()), ("sharers", pa.uint64())])
_QUERY = """
    WITH own AS MATERIALIZED (FROM openings)
    SELECT DISTINCT document, sharers
    FROM own JOIN (SELECT key, bit_xor(hash(document)) AS sharers FROM own GROUP BY key HAVING count(*) > 1) USING (key)
    ORDER BY document, sharers
"""


def has_listing_address(url: str) -> bool:
    address = urls.path_and_query(url)
    return bool(_LISTING.search(address)) and not _SLUG.search(address)


def priority(document: CorpusDocument, groups: int = 0) -> int:
    """Of the documents that share a text, the lowest keeps it. `groups` is from `SharedParagraphs.groups_in`.

    An article that opts out or is adult beats a listing, or the listing would carry its text into exports.
    """
    groups += _FRONT_PAGE_GROUPS * bool(_FRONT_PAGE.fullmatch(urls.path_and_query(document.url)))
    is_spam, is_withheld = Flag.SPAM in document.flags, document.opted_out or Flag.ADULT in document.flags
    return is_spam << 34 | has_listing_address(document.url) << 33 | is_withheld << 32 | groups


@dataclass(frozen=True)
class SharedParagraphs:
    """Finds with how many different groups of documents each one shares paragraphs.

    A listing of ten posts has ten groups. A post has one for its teaser, however many pages list it, and one for a
    footer. `send` from each shard, run `reduce_tasks`, then read `groups_in`.
    """

    folder: Path
    expected_paragraphs: int

    def send(self, task: int, documents: Iterable[CorpusDocument]) -> None:
        rows = []
        for document in documents:
            openings = {text[:_OPENING] for text in document.clean_paragraphs.values() if len(text) >= _OPENING}
            rows += [(text_key(opening), document.id) for opening in openings]
        table = table_of(_OPENINGS, rows)
        self._shuffle.write(task, [(table, table["key"].to_numpy())])

    def reduce_tasks(self) -> list[Task]:
        return [partial(self._reduce, partition) for partition in range(self._shuffle.partitions)]

    def remove_keys(self) -> None:
        self._shuffle.remove()

    def groups_in(self, documents: range) -> dict[int, int]:
        """By document. One that shares nothing is left out."""
        files = [self.folder / "groups" / part_name(partition) for partition in range(self._shuffle.partitions)]
        groups = defaultdict(set)
        for document, sharers in zip(*read_range(files, "document", documents).to_pydict().values(), strict=True):
            groups[document].add(sharers)
        return {document: len(found) for document, found in groups.items()}

    @property
    def _shuffle(self) -> Shuffle:
        return Shuffle(self.folder / "keys", _OPENINGS, partitions_for(self.expected_paragraphs, _KEYS_PER_PARTITION))

    def _reduce(self, partition: int, database: Database) -> None:
        self._shuffle.create_view(database, "openings", partition)
        write_query(self.folder / "groups" / part_name(partition), _GROUPS, database, _QUERY)
