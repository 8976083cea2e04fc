"""Reads an index's files."""

from __future__ import annotations

import sqlite3
import threading
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from tldcrawl.arrays import Integers, Mask
from tldcrawl.corpus.count.tuples import MAX_NGRAM_LENGTH
from tldcrawl.errors import UserError
from tldcrawl.search.days import written
from tldcrawl.search.layout import (
    DATABASE_FILE,
    Arrays,
    Attribute,
    Column,
    Dependencies,
    Facet,
    FileArray,
    Sightings,
    blocks,
    load_array,
)
from tldcrawl.text.tokens import tokenize

_POSITIONS_AT_ONCE = 1 << 14  # their temporary arrays stay in the cache
_TOKENS_FOR_SCRIPT = 100


@dataclass(frozen=True)
class Source:
    """The page that a sentence comes from."""

    url: str
    site: str  # the registrable domain; the JSON and the tables use this name
    date: str  # of the capture
    published: str  # empty if the page does not say
    first_seen: str  # the day on which the sentence was first captured, on this page or another
    stable_id: str  # the document's id, which later builds keep


@dataclass(frozen=True)
class Sentence:
    """A sentence of the corpus, with its source."""

    text: str
    source: Source


class Index:
    """One language's open index. It is thread-safe, and stays readable if a later build removes its files."""

    def __init__(self, folder: Path, language: str) -> None:
        self.language = language
        self._querying = threading.Lock()
        try:
            self.arrays = Arrays.load(folder)
            self.sightings = Sightings.load(folder)
            self._postings = FileArray(folder, "postings")
            self.dependencies = Dependencies.load(folder) if (folder / "heads.npy").exists() else None
            names = list(Attribute) if self.dependencies else [Attribute.WORD, Attribute.LC]
            self.attributes = {name: Column.load(folder, name) for name in names}
            self.folded = Column(Column.load(folder, "folded").values, self.attributes[Attribute.LC].ids)
            self.facets = {name: Column.load(folder, name) for name in Facet}
            self.ngrams = {n: load_array(folder, f"ngrams_{n}") for n in range(2, MAX_NGRAM_LENGTH + 1)}
            address = f"{(folder / DATABASE_FILE).as_uri()}?immutable=1"
            self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
            self.last_word_id: int = self.rows("SELECT max(id) FROM words")[0][0]
        except (OSError, ValueError, EOFError, sqlite3.Error) as error:
            raise UserError(f"the index {folder} is damaged ({error}). Remove it, and it is built again.") from None
        self.words = self.attributes[Attribute.WORD]

    def attribute(self, name: Attribute) -> Column:
        if name not in self.attributes:
            raise UserError(
                f"This corpus has no “{name}”, since it is not parsed. Build it with --udpipe, or use word."
            )
        return self.attributes[name]

    def known(self, facet: Facet) -> list[str]:
        """The values of a facet, sorted. There are none if the corpus was built without it."""
        values = [value for value in self.facets[facet].values.to_pylist() if value]
        return sorted(values, key=lambda label: int(label.partition(":")[0])) if facet == Facet.FOUND_TOPIC else values

    @cached_property
    def labelled_facets(self) -> list[Facet]:
        """Those of which some document has a value."""
        return [facet for facet, column in self.facets.items() if any(column.values[:2].to_pylist())]

    @cached_property
    def has_qualities(self) -> bool:
        return not np.isnan(self.arrays.document_qualities).all()

    @cached_property
    def has_publication_dates(self) -> bool:
        return bool(self.rows("SELECT 1 FROM documents WHERE published != '' LIMIT 1"))

    @cached_property
    def first_seen_span(self) -> tuple[str, str] | None:
        """The first and the last day on which a sentence was first captured, if any is dated."""
        days = self.sightings.sentence_days
        return (written(days.min(where=days > 0, initial=last)), written(last)) if (last := days.max()) else None

    @cached_property
    def direction(self) -> str:
        """`ltr` or `rtl`, by most letters of tokens from all over the text."""
        kinds = list(map(unicodedata.bidirectional, "".join(self._some_tokens())))
        return "rtl" if kinds.count("R") + kinds.count("AL") > kinds.count("L") else "ltr"

    @cached_property
    def unit(self) -> str:
        """What a token is called: `character` in a script without spaces, such as Chinese or Thai, and else `word`."""
        letters = [token[0] for token in self._some_tokens() if token[:1].isalpha()]
        apart = sum(len(tokenize(2 * letter, self.language)) > 1 for letter in letters)
        return "character" if 2 * apart > len(letters) else "word"

    def _some_tokens(self) -> list[str]:
        return self.words.texts(
            self.words.ids[self.arrays.tokens[:: 1 + len(self.arrays.tokens) // _TOKENS_FOR_SCRIPT]]
        )

    @cached_property
    def document_tokens(self) -> Integers:
        return np.diff(self.arrays.document_starts) - np.diff(self.arrays.document_sentences)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._querying:
            return self._database.execute(query, parameters).fetchall()

    def numbers(self, query: str, *parameters: object) -> Integers:
        """The one column of a query, without a Python object for each row."""
        [(joined,)] = self.rows(f"WITH found (n) AS ({query}) SELECT group_concat(n) FROM found", *parameters)
        return np.fromstring(joined or "", np.int64, sep=",")

    def sentences(self, numbers: Iterable[int]) -> list[Sentence]:
        """The sentences with these numbers, in the order given."""
        wanted = list(map(int, numbers))
        rows = self.rows(
            """
            SELECT text, url, site, substr(date, 1, 10), published, stable_id FROM json_each(?) AS wanted
            JOIN sentences ON sentences.id = value JOIN documents ON documents.id = document ORDER BY wanted.key
            """,
            orjson.dumps(wanted).decode(),
        )
        days = map(written, self.sightings.sentence_days[wanted].tolist())
        return [
            Sentence(text, Source(url, site, date, published, day, stable_id))
            for (text, url, site, date, published, stable_id), day in zip(rows, days, strict=True)
        ]

    def words_between(self, first: str, last: str, match_case: bool) -> Integers:
        """The ids of the words in an alphabetical range. Without `match_case`, its ends must be folded."""
        column, ids = ("word", self.arrays.by_word) if match_case else ("folded", self.arrays.by_folded)

        def spelling(word_id: int) -> str:
            return str(self.rows(f"SELECT {column} FROM words WHERE id = ?", int(word_id))[0][0])

        start = bisect_left(ids, first, key=spelling)
        return ids[start : bisect_right(ids, last, start, key=spelling)]

    def analyses_of(self, word_ids: Integers) -> Mask:
        """Which analyses are of these words."""
        is_wanted = np.zeros(self.last_word_id + 1, bool)
        is_wanted[word_ids] = True
        return is_wanted.take(self.words.ids) if self.dependencies else is_wanted

    def words_in(self, analyses: Mask) -> Integers:
        """The ids of the words that have one of these analyses, rising."""
        if not self.dependencies:
            return np.flatnonzero(analyses)
        is_present = np.zeros(self.last_word_id + 1, bool)
        is_present[self.words.ids[analyses]] = True
        return np.flatnonzero(is_present)

    def postings(self, word_ids: Integers) -> Integers:
        """The positions of these words, rising, in any document."""
        positions = self._postings.read(*self._posting_spans(word_ids))
        if len(word_ids) > 1:
            positions.sort()
        return positions

    def posting_count(self, word_ids: Integers) -> int:
        starts, stops = self._posting_spans(word_ids)
        return int((stops - starts).sum())

    def _posting_spans(self, word_ids: Integers) -> tuple[Integers, Integers]:
        """Words of one frequency have ids in alphabetical order, so those of a prefix are a few long runs."""
        gaps = np.flatnonzero(np.diff(word_ids) != 1)
        firsts, lasts = np.append(word_ids[:1], word_ids[gaps + 1]), np.append(word_ids[gaps], word_ids[-1:])
        return self.arrays.word_starts[firsts], self.arrays.word_starts[lasts + 1]

    def at(self, positions: Integers, offset: int, values: NDArray[Any]) -> NDArray[Any]:
        """`values[analysis]` for the token `offset` places from each position. The last value holds for all beyond."""
        found = np.empty(len(positions), values.dtype)
        for some in blocks(len(positions), _POSITIONS_AT_ONCE):
            analyses = self.arrays.tokens.take(np.add(positions[some], offset, dtype=np.intp), mode="clip")
            values.take(analyses, out=found[some], mode="clip")
        return found

    def document_runs(self, positions: Integers) -> tuple[Integers, Integers]:
        """Documents, and how many of the positions in a row each has. The positions must not fall."""
        starts = self.arrays.document_starts
        if len(positions) < len(starts):
            return _places(starts, positions), np.ones(len(positions), np.int64)
        return np.arange(len(starts) - 1), np.diff(np.searchsorted(positions, starts.astype(positions.dtype)))

    def are_within(self, positions: Integers, documents: Mask) -> Mask:
        """Which positions are in one of these documents. They must not fall."""
        own, counts = self.document_runs(positions)
        return np.repeat(documents[own], counts)

    def by_sentence(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a value for each document to one for each sentence."""
        return np.repeat(values, np.diff(self.arrays.document_sentences))

    def sentences_at(self, positions: Integers) -> Integers:
        return _places(self.arrays.sentence_starts, positions)

    def document_at(self, position: int) -> int:
        return int(_places(self.arrays.document_starts, np.array([position]))[0])


def _places(starts: Integers, positions: Integers) -> Integers:
    """With one type on both sides, since NumPy would otherwise copy all of `starts`."""
    return np.searchsorted(starts, positions.astype(starts.dtype, copy=False), side="right") - 1
