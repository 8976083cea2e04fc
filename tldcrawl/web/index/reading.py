"""Reads an index, hiding the pages that were taken down after the corpus was built."""

from __future__ import annotations

import sqlite3
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from tldcrawl.archive.takedowns import Takedowns
from tldcrawl.arrays import Integers
from tldcrawl.errors import UserError
from tldcrawl.web.index.layout import DATABASE_FILE, Arrays, spans

_DOCUMENTS_AT_ONCE = 5000
_POSITIONS_AT_ONCE = 1 << 14  # their temporary arrays stay in the cache
_LONG_POSTINGS = 200  # these are quicker to copy as slices


@dataclass(frozen=True)
class Hidden:
    """The documents of an index that a takedown list covers."""

    takedowns: Takedowns
    documents: NDArray[np.bool_]
    frequencies: Integers  # of each word, in those documents
    pages: int


@dataclass(frozen=True)
class Source:
    url: str
    site: str  # the registrable domain; the JSON and the tables use this name
    date: str


@dataclass(frozen=True)
class Sentence:
    text: str
    source: Source


class Index:
    """One language's open index. It is thread-safe, and stays readable if a later build removes its files."""

    def __init__(self, folder: Path, language: str) -> None:
        self.language = language
        self._querying, self._hiding = threading.Lock(), threading.Lock()
        try:
            self.arrays = Arrays.load(folder)
            address = f"{(folder / DATABASE_FILE).as_uri()}?immutable=1"
            self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
            self.last_word_id: int = self.rows("SELECT max(id) FROM words")[0][0]
        except (OSError, ValueError, EOFError, sqlite3.Error) as error:
            raise UserError(f"the index {folder} is damaged ({error}). Remove it, and it is built again.") from None
        self.hidden = self._find_hidden(Takedowns())

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._querying:
            return self._database.execute(query, parameters).fetchall()

    def numbers(self, query: str, *parameters: object) -> Integers:
        """The one column of a query, without a Python object for each row."""
        [(joined,)] = self.rows(f"WITH found (n) AS ({query}) SELECT group_concat(n) FROM found", *parameters)
        return np.fromstring(joined or "", np.int64, sep=",")

    def sentences(self, numbers: Iterable[int]) -> list[Sentence]:
        """The sentences with these numbers, in the order given."""
        rows = self.rows(
            """
            SELECT text, url, sites.name, date FROM json_each(?) AS wanted JOIN sentences ON sentences.id = value
            JOIN documents ON documents.id = document JOIN sites ON sites.id = site ORDER BY wanted.key
            """,
            orjson.dumps(list(map(int, numbers))).decode(),
        )
        return [Sentence(text, Source(url, site, date[:10])) for text, url, site, date in rows]

    def words_between(self, first: str, last: str, match_case: bool) -> Integers:
        """The ids of the words in an alphabetical range, rising. Without `match_case`, its ends must be folded."""
        column, ids = ("word", self.arrays.by_word) if match_case else ("folded", self.arrays.by_folded)

        def spelling(word_id: int) -> str:
            return str(self.rows(f"SELECT {column} FROM words WHERE id = ?", int(word_id))[0][0])

        start = bisect_left(ids, first, key=spelling)
        return np.sort(ids[start : bisect_right(ids, last, start, key=spelling)])

    def postings(self, word_ids: Integers) -> Integers:
        """The positions of these words, rising, hidden ones too."""
        starts, stops = self.arrays.word_starts[word_ids], self.arrays.word_starts[word_ids + 1]
        if len(word_ids) == 1:
            return self.arrays.postings[starts[0] : stops[0]]
        is_long = stops - starts > _LONG_POSTINGS
        slices = (self.arrays.postings[start:stop] for start, stop in zip(starts[is_long], stops[is_long], strict=True))
        positions = np.concatenate([*slices, self.arrays.postings[spans(starts[~is_long], stops[~is_long])]])
        positions.sort()
        return positions

    def at(self, positions: Integers, offset: int, values: NDArray[Any]) -> NDArray[Any]:
        """`values[word id]` for the token `offset` places from each position."""
        found = np.empty(len(positions), values.dtype)
        for start in range(0, len(positions), _POSITIONS_AT_ONCE):
            some = slice(start, start + _POSITIONS_AT_ONCE)
            found[some] = values.take(self.arrays.tokens.take(positions[some] + offset, mode="clip"))
        return found

    def document_runs(self, positions: Integers) -> tuple[Integers, Integers]:
        """Documents, and how many of the positions in a row each has. The positions must rise."""
        starts = self.arrays.document_starts
        if len(positions) < len(starts):
            return np.searchsorted(starts, positions, side="right") - 1, np.ones(len(positions), np.int64)
        return np.arange(len(starts) - 1), np.diff(np.searchsorted(positions, starts.astype(positions.dtype)))

    def within(self, positions: Integers, is_wanted: NDArray[np.bool_]) -> Integers:
        """The positions that are in a wanted document. They must rise."""
        documents, counts = self.document_runs(positions)
        return positions[np.repeat(is_wanted[documents], counts)]

    def visible(self, positions: Integers) -> Integers:
        hidden = self.hidden
        return self.within(positions, ~hidden.documents) if hidden.pages else positions

    def sentences_at(self, positions: Integers) -> Integers:
        return np.searchsorted(self.arrays.sentence_starts, positions, side="right") - 1

    def frequency(self, word_id: int) -> int:
        """A word's frequency, without the hidden occurrences."""
        starts = self.arrays.word_starts
        return int(starts[word_id + 1] - starts[word_id] - self.hidden.frequencies[word_id])

    def hide(self, takedowns: Takedowns) -> None:
        with self._hiding:
            if takedowns is not self.hidden.takedowns:
                self.hidden = self._find_hidden(takedowns)

    def _find_hidden(self, takedowns: Takedowns) -> Hidden:
        starts = self.arrays.document_starts
        documents, frequencies = np.zeros(len(starts) - 1, bool), np.zeros(self.last_word_id + 1, np.int64)
        for first in range(0, len(documents) if takedowns else 0, _DOCUMENTS_AT_ONCE):
            rows = self.rows("SELECT id, url FROM documents WHERE id >= ? LIMIT ?", first, _DOCUMENTS_AT_ONCE)
            found = np.array([number for number, url in rows if takedowns.covers(url)], np.int64)
            documents[found] = True
            np.add.at(frequencies, self.arrays.tokens[spans(starts[found], starts[found + 1])], 1)
        return Hidden(takedowns, documents, frequencies, int(documents.sum()))
