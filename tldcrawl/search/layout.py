"""The file format of an index, and the case folding and sort order of its words."""

from __future__ import annotations

import os
import unicodedata
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, fields
from enum import IntEnum, StrEnum
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tldcrawl.arrays import Floats, Integers
from tldcrawl.corpus.folder import Corpus, index_homes
from tldcrawl.corpus.parallel.folder import ParallelCorpus

FORMAT_VERSION = 6
DATABASE_FILE = "index.sqlite"
MOST_PARTNERS, MOST_AT_A_POSITION, MOST_NGRAMS = 100, 15, 50_000


class Relation(IntEnum):
    """The values from -5 to 5 stand for the words at that distance."""

    LEFT = -1
    RIGHT = 1
    SENTENCE = 10
    SIMILAR = 11


class Attribute(StrEnum):
    """What a token has, by its name in CQL. Those after `lc` need a parsed corpus."""

    WORD = "word"
    LC = "lc"  # the word in lower case
    LEMMA = "lemma"
    TAG = "tag"  # Universal Dependencies' part of speech
    XPOS = "xpos"
    FEATS = "feats"


class Facet(StrEnum):
    """What documents are grouped and filtered by."""

    SITE = "site"  # the registrable domain
    HOST = "host"
    YEAR = "year"
    GENRE = "genre"
    TOPIC = "topic"
    FOUND_TOPIC = "found_topic"  # a cluster of the corpus's own documents, as in `3: fiskur skip tons`


@dataclass(frozen=True)
class Column:
    """A dictionary-coded column: item n has the text `values[ids[n]]`, which is empty if unknown."""

    values: pa.StringArray
    ids: Integers

    @classmethod
    def load(cls, folder: Path, name: str) -> Column:
        values = pa.ipc.open_file(pa.memory_map(str(folder / f"{name}.arrow"))).get_batch(0).column(0)
        return cls(values, load_array(folder, name))

    def save(self, folder: Path, name: str) -> None:
        batch = pa.record_batch([self.values.cast(pa.string())], [name])
        with pa.ipc.new_file(str(folder / f"{name}.arrow"), batch.schema) as file:
            file.write_batch(batch)
        np.save(folder / f"{name}.npy", self.ids)

    def texts(self, numbers: Integers) -> list[str]:
        return list(self.values.take(np.ascontiguousarray(numbers)).to_pylist())

    def number_of(self, text: str) -> int:
        """The place of a text among the values, or -1."""
        return int(pc.index(self.values, pa.scalar(text, self.values.type)).as_py())

    def totals(self, counts: Integers) -> Integers:
        """Adds up a count for each item into one for each value, of the same type."""
        totals = np.zeros(len(self.values), counts.dtype)
        for block in blocks(len(counts)):
            np.add.at(totals, self.ids[block], counts[block])
        return totals


@dataclass(frozen=True)
class Arrays:
    """A position is a place in `tokens`. Each array of starts has one more item, which is the end of the last.

    A token is stored as the id of its analysis: one combination of word, lemma, tags and features. So any test of a
    token is a mask over the analyses. In a corpus that is not parsed, an analysis is a word and has the word's id.
    """

    tokens: Integers  # of all sentences, with a 0 before the first and after each
    analysis_frequencies: Integers
    word_starts: Integers  # in the file `postings`, which has the positions by word and then rising
    by_word: Integers  # the word ids, in the order of `words.word`
    by_folded: Integers  # and of `words.folded`
    word_lengths: Integers  # in characters
    word_sentences: Integers  # the number of sentences that have each word
    sentence_starts: Integers
    document_starts: Integers
    document_sentences: Integers  # the number of each one's first sentence
    document_qualities: Floats  # NaN if unknown

    @classmethod
    def load(cls, folder: Path) -> Arrays:
        return cls(*(load_array(folder, field.name) for field in fields(cls)))


@dataclass(frozen=True)
class Sightings:
    """When each document and sentence was first captured, and how it was copied. A day is its ordinal, or 0."""

    document_days: Integers
    publication_days: Integers
    stories: Integers  # the same for documents most of whose text was first seen on the same page
    sentence_days: Integers  # each one's own, which may be before or after its document's

    @classmethod
    def load(cls, folder: Path) -> Sightings:
        return cls(*(load_array(folder, field.name) for field in fields(cls)))


@dataclass(frozen=True)
class Dependencies:
    """The parse, with an item for each position."""

    heads: FileArray  # the distance to the token's head; 0 for none
    relations: FileArray
    relation_names: list[str]

    @classmethod
    def load(cls, folder: Path) -> Dependencies:
        return cls(
            FileArray(folder, "heads"),
            FileArray(folder, "relations"),
            Column.load(folder, "relations").values.to_pylist(),
        )


class FileArray:
    """An array of which pieces are read from its file. Mapped, each piece that was once used would stay in memory."""

    _NEAR, _WINDOW = 1 << 11, 1 << 16  # pieces that start near the last one's end, in one window, are read at once

    def __init__(self, folder: Path, name: str) -> None:
        header = np.load(folder / f"{name}.npy", mmap_mode="r")
        self._type, self._offset = header.dtype, header.offset
        self._file = os.open(folder / f"{name}.npy", os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)

    def read(self, starts: Integers, stops: Integers) -> Integers:
        """The items from each start to its stop, joined. The pieces must rise, and not overlap."""
        places = np.concatenate([[0], (stops - starts).cumsum()])
        items = np.empty(places[-1], self._type)
        is_apart = (starts[1:] - stops[:-1] > self._NEAR) | (starts[:-1] // self._WINDOW != stops[1:] // self._WINDOW)
        for first, stop in pairwise([0, *(1 + np.flatnonzero(is_apart)).tolist(), len(starts)] if len(starts) else ()):
            into, start = items[places[first] : places[stop]], int(starts[first])
            if len(into) == (length := int(stops[stop - 1]) - start):
                self._fill(into, start)
            else:
                self._fill(stretch := np.empty(length, self._type), start)
                into[:] = stretch[spans(starts[first:stop] - start, stops[first:stop] - start)]
        return items

    def _fill(self, items: Integers, start: int) -> None:
        for block in blocks(len(items), 1 << 26):  # one read gives at most 2 GB
            os.preadv(self._file, [items[block].data], self._offset + (start + block.start) * items.itemsize)


def load_array(folder: Path, name: str) -> NDArray[Any]:
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def index_folder(corpus: Corpus | ParallelCorpus) -> Path:
    """Where a corpus's indexes are: inside it if they are there or can be written there, else in the user's cache."""
    own = f"v{FORMAT_VERSION}-{corpus.key}"
    inside, cache = index_homes(corpus.folder)
    if (inside / own).is_dir() or os.access(inside if inside.exists() else corpus.folder, os.W_OK):
        return inside / own
    return cache / own


def lower_case(word: str) -> str:
    """A word's `lc`, which is still a spelling: `Große` is `große`. Both apostrophes are one."""
    return unicodedata.normalize("NFC", word.replace("İ", "i").replace("’", "'").lower())


def folded(word: str) -> str:
    """The key of a search that ignores case: `Große` and `GROSSE` are `grosse`. Accents stay."""
    return unicodedata.normalize("NFC", word.replace("İ", "i").replace("’", "'").casefold())


def alphabetical(word: str) -> str:
    """A sort key in which a letter with an accent follows the plain one, and ð follows d."""
    return unicodedata.normalize("NFD", word).replace("ð", "d\u0335")


def spans(starts: Integers, stops: Integers) -> Integers:
    """The concatenation of `range(start, stop)` for each pair."""
    lengths = stops - starts
    numbers = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    numbers += np.arange(len(numbers))
    return numbers


def span_blocks(starts: Integers, stops: Integers, size: int = 1 << 17) -> Iterator[tuple[slice, Integers]]:
    """`spans` in blocks of about `size` numbers, each with the pairs that it is made of."""
    ends, first = (stops - starts).cumsum(), 0
    while first < len(starts):
        last = max(first + 1, int(np.searchsorted(ends, (ends[first - 1] if first else 0) + size)))
        yield (pairs := slice(first, last)), spans(starts[pairs], stops[pairs])
        first = last


def distinct(rising: Integers) -> Integers:
    """`np.unique` of sorted numbers from 0, without its hashing."""
    return rising.compress(np.diff(rising, prepend=-1) != 0)


def blocks(count: int, size: int = 1 << 16) -> Iterator[slice]:
    """Slices that cover `count` items, for work whose temporary arrays must stay small."""
    return (slice(start, start + size) for start in range(0, count, size))
