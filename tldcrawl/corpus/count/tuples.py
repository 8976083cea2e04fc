"""Counts n-grams, and the other tuples of word ids that co-occurrences are counted from.

Tuples are partitioned by a hash of the whole tuple, so the pairs of "the" spread over all partitions. When the shuffle
would outgrow the text, it runs in rounds: each takes its share of first words, and is removed before the next.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tldcrawl.corpus.count.words import Sizes
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import TABLES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import read_table, write_query
from tldcrawl.engine.shuffle import Hashes, Shuffle, partitions_for, scramble
from tldcrawl.engine.stages import Folders, Plan

Ids = NDArray[np.int32]

TEMPORARY_BYTES_PER_TEXT_BYTE = 3
_BYTES_PER_ID = 1.2  # in a shuffle of pairs, with room to spare
_SMALL_SHUFFLE_BYTES = 4_000_000
_TUPLES_AT_ONCE = 3_000_000
_IDS_PER_PARTITION = 12_000_000
_HALF = np.uint64(32)
MAX_NGRAM_LENGTH = 5


@dataclass(frozen=True)
class Round:
    """One of the passes into which a large count is divided, by the first word of each tuple."""

    number: int
    rounds: int

    def takes(self, first_ids: Ids) -> NDArray[np.bool_]:
        """Ids go by frequency, so dealing them out in round_ gives each round about as many tuples."""
        return np.equal(first_ids % self.rounds, self.number)


Tuples = Callable[[Ids, Ids, Round], list[Ids]]
"""From some sentences' word ids and their lengths to a round's tuples, as a column for each member."""


@dataclass(frozen=True)
class TupleCount:
    """Describes one count: which tuples a sentence gives, and how their totals become a table."""

    table: str
    width: int
    tuples: Tuples
    most_tuples: Callable[[NDArray[np.int64]], NDArray[np.int64]]  # for sentences of these lengths
    min_frequency: int
    query: str  # gives the table's rows from `words` and `counts(w0, w1, ..., frequency)`


def count_tuples(spec: TupleCount, tables: Tables, sizes: Sizes, folders: Folders, first_part: int = 0) -> Plan:
    """Writes the table's files from `first_part` on, and returns the number of the next free part."""
    lengths, sentences = np.array(sizes.lengths).T
    ids = int(spec.most_tuples(lengths) @ sentences) * spec.width
    room_bytes = max(_SMALL_SHUFFLE_BYTES, TEMPORARY_BYTES_PER_TEXT_BYTE * sizes.text_bytes)
    rounds = max(1, math.ceil(ids * _BYTES_PER_ID / room_bytes))
    partitions = partitions_for(ids / rounds, _IDS_PER_PARTITION)
    schema = pa.schema([*((f"w{n}", pa.int32()) for n in range(spec.width)), ("frequency", pa.int32())])
    out, files = Tables(folders.out, tables.language), tables.files("word_ids")
    for number in range(rounds):
        shuffle = Shuffle(folders.temp / f"{first_part}-{number}", schema, partitions)
        yield [partial(_map, spec, file, part, shuffle, Round(number, rounds)) for part, file in enumerate(files)]
        paths = [out.part(spec.table, first_part + number * partitions + partition) for partition in range(partitions)]
        yield [partial(_reduce, spec, tables, shuffle, partition, path) for partition, path in enumerate(paths)]
        shuffle.remove()
    return first_part + rounds * partitions


def tokens_after(lengths: Ids) -> Ids:
    """For each token, how many follow it in its sentence."""
    ends: Ids = np.repeat(lengths.cumsum(dtype=np.int32), lengths)
    ends -= np.arange(1, len(ends) + 1, dtype=np.int32)
    return ends


def _map(spec: TupleCount, file: Path, part: int, shuffle: Shuffle, round_: Round, _: Database) -> None:
    pack = _combined_pairs if spec.width == 2 else _hashed_tuples
    batches = (pack(spec.tuples(ids, lengths, round_)) for ids, lengths in _batches(file, spec, round_))
    shuffle.write(part, ((pa.table(columns, schema=shuffle.schema), hashes) for columns, hashes in batches))


def _batches(file: Path, spec: TupleCount, round_: Round) -> Iterator[tuple[Ids, Ids]]:
    """Runs of sentences whose tuples fit in memory."""
    sentences = read_table(file, ["word_ids"])["word_ids"].combine_chunks()
    tuples = spec.most_tuples(sentences.value_lengths().to_numpy().astype(np.int64))
    starts = np.flatnonzero(np.diff(tuples.cumsum() // (_TUPLES_AT_ONCE * round_.rounds), prepend=-1))
    for start, count in zip(starts, np.diff(starts, append=len(sentences)), strict=True):
        batch = sentences.slice(start, count)
        yield batch.flatten().to_numpy(), batch.value_lengths().to_numpy()


def _combined_pairs(columns: list[Ids]) -> tuple[list[Ids], Hashes]:
    """Equal pairs become one row. Sorting them as 64-bit integers is far quicker than grouping, and packs better."""
    keys = columns.pop(0).astype(np.uint64)
    keys <<= _HALF
    keys |= columns.pop().view(np.uint32)
    keys.sort()
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    frequencies = np.diff(np.flatnonzero(is_first), append=len(keys)).astype(np.int32)
    keys = keys[is_first]
    return [(keys >> _HALF).astype(np.int32), keys.astype(np.int32), frequencies], scramble(keys)


def _hashed_tuples(columns: list[Ids]) -> tuple[list[Ids], Hashes]:
    hashes: Hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= hashes >> _HALF
        hashes ^= column.view(np.uint32)
        hashes = scramble(hashes)
    return [*columns, np.ones(len(hashes), np.int32)], hashes


def _reduce(spec: TupleCount, tables: Tables, shuffle: Shuffle, partition: int, path: Path, database: Database) -> None:
    shuffle.create_view(database, "tuples", partition)
    tables.create_views(database, "words")
    database.execute(f"""
        CREATE TEMP TABLE counts AS
        SELECT * EXCLUDE (frequency), sum(frequency)::BIGINT AS frequency FROM tuples
        GROUP BY ALL HAVING sum(frequency) >= {spec.min_frequency}
    """)
    write_query(path, TABLES[spec.table], database, spec.query)


def count_ngrams(min_frequency: int, tables: Tables, sizes: Sizes, folders: Folders) -> Plan:
    next_part = 0
    for n in range(2, MAX_NGRAM_LENGTH + 1):
        tuples = partial(_ngrams, n, sizes.last_id(min_frequency))
        spec = TupleCount("ngrams", n, tuples, np.asarray, min_frequency, _ngram_query(n))
        next_part = yield from count_tuples(spec, tables, sizes, folders, next_part)


def _ngrams(n: int, last_id: int, ids: Ids, lengths: Ids, round_: Round) -> list[Ids]:
    starts = np.flatnonzero((tokens_after(lengths) >= n - 1) & round_.takes(ids))
    for offset in range(n):
        starts = starts[ids[starts + offset] <= last_id]
    return [ids[starts + offset] for offset in range(n)]


def _ngram_query(n: int) -> str:
    ids = ", ".join(f"w{place}" for place in range(n))
    words = ", ".join(f"word{place}.word" for place in range(n))
    joins = " ".join(f"JOIN used word{place} ON word{place}.id = w{place}" for place in range(n))
    return f"""
        WITH used AS MATERIALIZED (SELECT id, word FROM words WHERE id IN (SELECT unnest([{ids}]) FROM counts))
        SELECT {n} AS n, frequency, concat_ws(' ', {words}) AS ngram, [{ids}] AS word_ids
        FROM counts {joins} ORDER BY frequency DESC, {ids}
    """
