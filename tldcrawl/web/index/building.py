"""From a corpus's Parquet tables to an index, one file at a time."""

from __future__ import annotations

import shutil
import sqlite3
from contextlib import closing
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.lib.format import open_memmap

from tldcrawl.arrays import Integers
from tldcrawl.corpus.count.tuples import MAX_NGRAM_LENGTH
from tldcrawl.corpus.count.words import FIRST_WORD_ID
from tldcrawl.corpus.folder import Corpus, Language, Tables, locked, open_corpus
from tldcrawl.durable import exclusive
from tldcrawl.engine.checkpoints import Checkpoint, cached_folder
from tldcrawl.engine.database import Database, fetch_rows, open_database
from tldcrawl.engine.parquet import read_rows, read_table
from tldcrawl.errors import UserError
from tldcrawl.progress import Progress, tracked
from tldcrawl.web.index.layout import (
    DATABASE_FILE,
    MOST_AT_A_POSITION,
    MOST_NGRAMS,
    MOST_PARTNERS,
    Relation,
    alphabetical,
    folded,
    index_folder,
    spans,
)

_DATABASE_BYTES = 160_000_000
_WORDS_PER_PARTITION = 1_000_000  # of running text: their pairs fit in that memory
_MOST_PARTITIONS = 32  # each reads the pairs once; beyond this, DuckDB spills

_PAIRS = "frequency, significance AS score FROM {} WHERE above_chance"
_PARTNERS = f"""
    WITH pairs AS (
        SELECT word_id AS word, {Relation.SENTENCE:d} AS relation, other_id AS other,
            {_PAIRS.format("sentence_cooccurrences")}
        UNION ALL SELECT word_id, {Relation.RIGHT:d}, other_id, {_PAIRS.format("neighbour_cooccurrences")}
        UNION ALL SELECT other_id, {Relation.LEFT:d}, word_id, {_PAIRS.format("neighbour_cooccurrences")}
        UNION ALL SELECT word_id, distance, other_id, {_PAIRS.format("positional_cooccurrences")} AND distance > 1
        UNION ALL SELECT other_id, -distance, word_id, {_PAIRS.format("positional_cooccurrences")} AND distance > 1
        UNION ALL SELECT word_id, {Relation.SIMILAR:d}, other_id, shared, similarity FROM similar_words
    )
    SELECT word, relation, row_number() OVER (PARTITION BY word, relation ORDER BY score DESC, other) AS place,
           other, frequency, score
    FROM pairs WHERE other >= {FIRST_WORD_ID} AND word >= $1 AND word < $2
    QUALIFY place <= CASE WHEN abs(relation) BETWEEN 2 AND 5 THEN {MOST_AT_A_POSITION} ELSE {MOST_PARTNERS} END
    ORDER BY 1, 2, 3
"""
_NGRAMS = f"""
    SELECT $1, row_number() OVER (ORDER BY frequency DESC, ngram) AS rank, has_punctuation, ngram, frequency FROM (
        SELECT list_min(word_ids) < {FIRST_WORD_ID} AS has_punctuation, ngram, frequency FROM ngrams
        WHERE n = $1 ORDER BY frequency DESC, ngram LIMIT {MOST_NGRAMS}
    ) ORDER BY rank
"""


def build_indexes(corpus: Corpus) -> None:
    """Builds each missing language's index, which appears whole or not at all. Removes those of earlier builds."""
    with locked(corpus.folder, writing=False):
        if open_corpus(corpus.folder).key != corpus.key:
            raise UserError(f"{corpus.folder} changed while it was being indexed. Try again.")
        (home := index_folder(corpus)).mkdir(parents=True, exist_ok=True)
        with exclusive(home / ".lock"):
            for abandoned in home.glob("draft-*"):
                shutil.rmtree(abandoned)
            for code, language in corpus.languages.items():
                if not (home / code).is_dir():
                    cached_folder(home / code, partial(_build, corpus.tables(code), language))
        for stale in set(home.parent.iterdir()) - {home}:
            shutil.rmtree(stale, ignore_errors=True)


def _build(tables: Tables, language: Language, folder: Path) -> Checkpoint:
    try:
        with closing(sqlite3.connect(folder / DATABASE_FILE)) as index:
            _fill(tables, language, index, folder)
    except sqlite3.Error as error:
        raise UserError(f"cannot write the index of {tables.root}: {error}. Check the free space.") from None
    except (pa.ArrowInvalid, IndexError, ValueError) as error:
        raise UserError(f"the tables of {tables.root} are damaged ({error}). Build it again in a new folder.") from None
    return {}


def _fill(tables: Tables, language: Language, index: sqlite3.Connection, folder: Path) -> None:
    index.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -10000;")
    index.executescript(files(__package__).joinpath("schema.sql").read_text(encoding="utf-8"))
    word_starts = _add_words(tables, index, folder)
    text = _Text(index, folder, language, word_starts)
    progress = Progress(f"indexing {tables.language}, sentences", language.sentences)
    for file in tables.files("sentences"):
        progress.advance(text.add_part(tables, file.name))
    text.finish()
    with open_database(_DATABASE_BYTES, folder) as database:
        _add_partners(tables, database, index, word_starts)
        _add_ngrams(tables, database, index)
    index.commit()


def _add_words(tables: Tables, index: sqlite3.Connection, folder: Path) -> Integers:
    """Gives where each word's postings start."""
    rows = (row for file in tables.files("words") for row in read_rows(file))
    index.executemany(
        "INSERT INTO words VALUES (:id, :word, :folded, :frequency, :rank, :frequency_class)",
        (row | {"folded": folded(row["word"])} for row in rows),
    )
    for column in ("word", "folded"):
        in_order = (number for (number,) in index.execute(f"SELECT id FROM words ORDER BY {column}"))
        np.save(folder / f"by_{column}.npy", np.fromiter(in_order, np.int32))
    index.create_function("alphabetical", 1, alphabetical, deterministic=True)
    facts = index.execute("SELECT id, frequency, dense_rank() OVER (ORDER BY alphabetical(folded)) FROM words")
    ids, *columns = np.fromiter(facts, np.dtype((np.int64, 3))).T
    frequencies, order, lengths = np.zeros((3, ids.max() + 1), np.int64)
    frequencies[ids], order[ids] = columns
    lengths[np.sort(ids)] = [len(word) for (word,) in index.execute("SELECT word FROM words ORDER BY id")]
    starts = np.concatenate([[0], frequencies.cumsum()])
    np.save(folder / "word_starts.npy", starts)
    np.save(folder / "word_order.npy", order.astype(np.int32))
    np.save(folder / "word_lengths.npy", lengths.astype(np.int32))
    return starts


class _Text:
    """Writes the sentences and documents, and the arrays that have an item for each of them or for each token."""

    def __init__(self, index: sqlite3.Connection, folder: Path, language: Language, word_starts: Integers) -> None:
        self._index, self._folder = index, folder
        self._length = 1 + language.tokens + language.sentences
        self._next_posting = word_starts[:-1].copy()
        self._domains: dict[str, int] = {}
        self._position, self._sentences, self._documents = 1, 0, 0
        position_type = np.int32 if self._length < 2**31 else np.int64
        for name, item_type, length in (
            ("tokens", np.int32, self._length),
            ("postings", position_type, language.tokens),
            ("sentence_starts", np.int64, language.sentences + 1),
            ("document_starts", np.int64, language.documents + 1),
            ("document_sites", np.int32, language.documents),
            ("document_opt_outs", np.int8, language.documents),
        ):
            open_memmap(folder / f"{name}.npy", "w+", item_type, (length,))

    def add_part(self, tables: Tables, name: str) -> int:
        documents = read_table(tables.folder("documents") / name, ["id", "url", "date", "site", "opted_out"])
        sentences = read_table(tables.folder("sentences") / name, ["document", "text"])
        word_ids = read_table(tables.folder("word_ids") / name)["word_ids"].combine_chunks()
        own_documents = np.searchsorted(documents["id"].to_numpy(), sentences["document"].to_numpy())
        starts = self._add_tokens(word_ids)
        self._put("sentence_starts", self._sentences, starts)
        self._put("document_starts", self._documents, starts[np.searchsorted(own_documents, range(len(documents)))])
        self._add_sentences(sentences["text"], self._documents + own_documents, word_ids)
        self._add_documents(documents)
        return len(sentences)

    def finish(self) -> None:
        if self._position != self._length:
            raise ValueError("some sentences are missing")
        self._put("document_starts", self._documents, np.array([self._length]))
        self._index.executemany("INSERT INTO sites (name, id) VALUES (?, ?)", self._domains.items())
        self._index.execute("INSERT INTO sentence_words (sentence_words) VALUES ('optimize')")

    def _add_tokens(self, word_ids: pa.ListArray) -> Integers:
        """Gives where each sentence starts, and where the next would."""
        ids, lengths = word_ids.flatten().to_numpy(), word_ids.value_lengths().to_numpy()
        starts: Integers = self._position + np.concatenate([[0], (lengths + 1).cumsum()])
        positions = spans(starts[:-1], starts[1:] - 1)
        self._open("tokens")[positions] = ids
        words, counts = np.unique(ids, return_counts=True)
        firsts = self._next_posting[words]
        self._open("postings")[spans(firsts, firsts + counts)] = positions[np.argsort(ids, kind="stable")]
        self._next_posting[words] += counts
        self._position = int(starts[-1])
        return starts

    def _add_sentences(self, texts: pa.ChunkedArray, documents: Integers, word_ids: pa.ListArray) -> None:
        numbers = range(self._sentences, self._sentences + len(texts))
        rows = zip(numbers, documents.tolist(), texts.to_pylist(), strict=True)
        self._index.executemany("INSERT INTO sentences VALUES (?, ?, ?)", rows)
        terms = pc.binary_join(word_ids.cast(pa.list_(pa.string())), " ").to_pylist()
        self._index.executemany(
            "INSERT INTO sentence_words (rowid, ids) VALUES (?, ?)", zip(numbers, terms, strict=True)
        )
        self._sentences = numbers.stop

    def _add_documents(self, documents: pa.Table) -> None:
        numbers = range(self._documents, self._documents + len(documents))
        domains = [self._domains.setdefault(name, len(self._domains)) for name in documents["site"].to_pylist()]
        rows = zip(numbers, documents["url"].to_pylist(), documents["date"].to_pylist(), domains, strict=True)
        self._index.executemany("INSERT INTO documents VALUES (?, ?, ?, ?)", rows)
        self._put("document_sites", self._documents, np.array(domains))
        self._put("document_opt_outs", self._documents, documents["opted_out"].to_numpy())
        self._documents = numbers.stop

    def _put(self, name: str, start: int, values: Integers) -> None:
        self._open(name)[start : start + len(values)] = values

    def _open(self, name: str) -> Any:
        """Maps an array anew for each write, so that the pages written before do not stay in memory."""
        return np.load(self._folder / f"{name}.npy", mmap_mode="r+")


def _add_partners(tables: Tables, database: Database, index: sqlite3.Connection, word_starts: Integers) -> None:
    kinds = (f"{kind}_cooccurrences" for kind in ("sentence", "neighbour", "positional"))
    tables.create_views(database, *kinds, "similar_words")
    step = max(_WORDS_PER_PARTITION, word_starts[-1] // _MOST_PARTITIONS + 1)
    firsts = np.searchsorted(word_starts, range(0, word_starts[-1], step)).tolist()
    ranges = zip(firsts, [*firsts[1:], len(word_starts)], strict=True)
    for ids in tracked(ranges, f"indexing {tables.language}, co-occurrences", len(firsts)):
        rows = fetch_rows(database.execute(_PARTNERS, ids))
        index.executemany("INSERT INTO partners VALUES (?, ?, ?, ?, ?, ?)", rows)


def _add_ngrams(tables: Tables, database: Database, index: sqlite3.Connection) -> None:
    tables.create_views(database, "ngrams")
    for n in range(2, MAX_NGRAM_LENGTH + 1):
        index.executemany("INSERT INTO ngrams VALUES (?, ?, ?, ?, ?)", fetch_rows(database.execute(_NGRAMS, [n])))
