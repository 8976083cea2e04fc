"""Which page repeated text belongs to: an article, rather than the pages that list it or half translate it.

A listing shows by its address, or by its text: that comes from many other pages, each of which has only its own part.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tldcrawl import urls
from tldcrawl.corpus.dedup import text_key
from tldcrawl.corpus.document import LONG_PARAGRAPH_CHARACTERS, CorpusDocument
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import part_name, read_range, table_of, write_query
from tldcrawl.engine.shuffle import Shuffle, partitions_for
from tldcrawl.engine.stages import Task
from tldcrawl.records import NO_TRAINING, Flag
from tldcrawl.text.codes import known_code

_LISTING = re.compile(
    r"""
      /(?:tags?|tagged|tagar|category|categories|kategori[ae]?|labels?|topics|topik|rubrik|authors?|penulis|taxonomy/term)
        (?:/[^/?]{1,40}){0,2}/?(?:\?|$)
    | /(?:page|halaman|side|seite)/\d+/?(?:\?|$)
    | ^(?:/[a-z-]+)?/(?:19|20)\d\d(?:/[01]?\d(?:/[0-3]?\d)?)?/?(?:\?|$)
    | /(?:search|archives?|arsip|arkiv|indeks|latest)/?(?:\?|$)
    | /comment-page-\d+/?(?:\?|$)
    | _archive\.html
    | [?&](?:tag|cat|author|m|paged|cpage|replytocom|s|updated-max)=
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SLUG = re.compile(r"/(?:[^/?-]+-){4}[^/?]+/?$|/\d+-[^/?]+/?$")  # an article may be filed under /category/news/
_FRONT_PAGE = re.compile(r"/(?:[a-z]{2}/?|(?:index|default|home)\.\w+)?", re.IGNORECASE)
_EDITION = re.compile(r"(?:/|[?&](?:lang|hl)=)([a-z]{2})(?:[-_][a-z]{2,4})?(?=[/&]|$|\.[^/]+\.[^/]+/)", re.IGNORECASE)
_HELD_BACK = NO_TRAINING | {Flag.ADULT}
_FRONT_PAGE_SOURCES = 3  # it is mostly a listing, but a site of one page has nothing else
_FEWEST_LISTED_PAGES = 2  # beside the one that it opens with
_LEAST_SHARED_OF_TRANSLATION, _FEWEST_SHARED_IN_TRANSLATION = 0.8, 2  # long paragraphs
_KEYS_PER_PARTITION = 1_000_000


class Sharing(NamedTuple):
    """How a document shares its long paragraphs with others."""

    paragraphs: int = 0  # that another document has too
    changes: int = 0  # how often the next of those seems to come from a different page
    leads: int = 0  # of those, that open another page but not this one


_OPENINGS = pa.schema([("key", pa.uint64()), ("document", pa.int64()), ("position", pa.int32()), ("leads", pa.bool_())])
_SHARED = pa.schema(
    [
        ("document", pa.int64()),
        ("position", pa.int32()),  # among the document's long paragraphs
        ("sharers", pa.uint64()),  # a hash of the set of documents that have it
        ("copies", pa.int64()),
        ("is_lead", pa.bool_()),
    ]
)
_QUERY = """
    WITH own AS MATERIALIZED (FROM openings), shared AS (
        SELECT key, bit_xor(hash(document)) AS sharers, count(*) AS copies, bool_or(leads) AS is_lead
        FROM own GROUP BY key HAVING copies > 1
    )
    SELECT document, position, sharers, copies, is_lead FROM own JOIN shared USING (key) ORDER BY document, position
"""


def has_listing_address(url: str) -> bool:
    address = urls.path_and_query(url)
    return bool(_LISTING.search(address)) and not _SLUG.search(address)


def is_listing(document: CorpusDocument, sharing: Sharing) -> bool:
    """By its address, or because it holds the opening paragraphs of several other pages."""
    return has_listing_address(document.url) or sharing.leads >= _FEWEST_LISTED_PAGES


def priority(document: CorpusDocument, sharing: Sharing) -> int:
    """Of the documents that share a text, the lowest keeps it.

    An article that opts out or is adult beats a listing, or the listing would carry its text into exports.
    """
    long_paragraphs = len(_openings(document))
    sources = sharing.changes + sharing.leads
    sources += _FRONT_PAGE_SOURCES * bool(_FRONT_PAGE.fullmatch(urls.path_and_query(document.url)))
    tests = (  # in order, each with its number of bits
        (Flag.SPAM in document.flags, 1),
        (has_listing_address(document.url), 1),
        (document.is_routed, 1),
        (_is_untranslated_rest(document, sharing, long_paragraphs), 1),
        (document.opted_out or not _HELD_BACK.isdisjoint(document.flags), 1),
        (_is_in_foreign_edition(document), 1),
        (sources, 16),
        (max(0, 255 - long_paragraphs), 8),
        (round(1000 * (1 - document.page_share)), 10),
    )
    packed = 0
    for value, bits in tests:
        packed = packed << bits | min(value, (1 << bits) - 1)
    return packed


def _is_in_foreign_edition(document: CorpusDocument) -> bool:
    """Whether its address names only other languages, as `/id-ID/` or `id.example.org` does for English text."""
    named = {known_code(code.lower()) for code in _EDITION.findall(document.url)}
    return any(named) and document.language not in named


def _is_untranslated_rest(document: CorpusDocument, sharing: Sharing, long_paragraphs: int) -> bool:
    """Whether it is what a half-done translation has left of its original."""
    fewest = max(_FEWEST_SHARED_IN_TRANSLATION, _LEAST_SHARED_OF_TRANSLATION * long_paragraphs)
    return document.page_documents > 1 and sharing.paragraphs >= fewest


@dataclass(frozen=True)
class SharedParagraphs:
    """Finds how each document shares paragraphs. They are compared by their openings, since teasers are cut short.

    `send` from each shard, run `reduce_tasks`, then read `sharing_in`.
    """

    folder: Path
    expected_paragraphs: int

    def send(self, task: int, openings: pa.Table) -> None:
        """Takes the `openings_of` some documents."""
        self._shuffle.write(task, [(openings.select(_OPENINGS.names), openings["key"].to_numpy())])

    def reduce_tasks(self) -> list[Task]:
        return [partial(self._reduce, partition) for partition in range(self._shuffle.partitions)]

    def remove_keys(self) -> None:
        self._shuffle.remove()

    def sharing_in(self, documents: range) -> dict[int, Sharing]:
        """For each of these documents."""
        files = [self.folder / "shared" / part_name(partition) for partition in range(self._shuffle.partitions)]
        rows = read_range(files, "document", documents).sort_by([("document", "ascending"), ("position", "ascending")])
        ids, positions, sharers, copies, is_lead = (column.to_numpy() for column in rows.columns)
        # Lists quote a post from its start, so its paragraphs have ever fewer copies, until those of the next post.
        is_change = (ids[1:] == ids[:-1]) & (sharers[1:] != sharers[:-1]) & (copies[1:] >= copies[:-1])
        counted = ids, ids[1:][is_change], ids[is_lead & (positions > 0)]
        counts = (np.bincount(each - documents.start, minlength=len(documents)).tolist() for each in counted)
        return dict(zip(documents, map(Sharing, *counts), strict=True))

    @property
    def _shuffle(self) -> Shuffle:
        return Shuffle(self.folder / "keys", _OPENINGS, partitions_for(self.expected_paragraphs, _KEYS_PER_PARTITION))

    def _reduce(self, partition: int, database: Database) -> None:
        self._shuffle.create_view(database, "openings", partition)
        write_query(self.folder / "shared" / part_name(partition), _SHARED, database, _QUERY)


def openings_of(documents: Iterable[CorpusDocument]) -> pa.Table:
    # Routed text is compared only with its like, or an original would pass for a listing of its translations.
    rows = [
        (text_key(opening, str(one.is_routed)), one.id, n, n == 0 and (one.is_routed or one.page_documents == 1))
        for one in documents
        for n, opening in enumerate(_openings(one))
    ]
    return table_of(_OPENINGS, rows)


def _openings(document: CorpusDocument) -> list[str]:
    size = LONG_PARAGRAPH_CHARACTERS
    return list(dict.fromkeys(text[:size] for text in document.clean_paragraphs.values() if len(text) >= size))
