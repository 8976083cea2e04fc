"""Counts the tuples of word ids that n-grams and co-occurrences are made from.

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
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tldcrawl.corpus.count.words import Sizes
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import TABLES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import read_table, write_query
from tldcrawl.engine.shuffle import Hashes, Shuffle, partitions_for, scramble
from tldcrawl.engine.stages import Folders, Plan

Ids = NDArray[np.int32]
Keys = NDArray[np.uint64]  # each is a pair of ids

TEMPORARY_BYTES_PER_TEXT_BYTE = 3
_BYTES_PER_ID = 1.2  # in a shuffle of pairs, with room to spare
_SMALL_SHUFFLE_BYTES = 4_000_000
_TUPLES_AT_ONCE = 3_000_000
_IDS_PER_PARTITION = 12_000_000
_PAIRS_IN_MEMORY = _IDS_PER_PARTITION // 2  # a partition that has grown past it is left to DuckDB, which can spill
_HALF = np.uint64(32)
MAX_NGRAM_LENGTH = 5


@dataclass(frozen=True)
class Round:
    """One of the passes into which a large count is divided, by the first word of each tuple."""

    number: int
    rounds: int

    def takes(self, first_ids: Ids) -> NDArray[np.bool_]:
        """Ids go by frequency, so dealing them out in turn gives each round about as many tuples."""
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


def hash_tuples(columns: list[Ids]) -> Hashes:
    hashes: Hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= hashes >> _HALF
        hashes ^= column.view(np.uint32)
        hashes = scramble(hashes)
    return hashes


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
    keys, frequencies = _counted(_packed(columns.pop(0), columns.pop()))
    return [*_unpacked(keys), frequencies.astype(np.int32)], scramble(keys)


def _hashed_tuples(columns: list[Ids]) -> tuple[list[Ids], Hashes]:
    return [*columns, np.ones(len(columns[0]), np.int32)], hash_tuples(columns)


def _packed(firsts: Ids, seconds: Ids) -> Keys:
    keys = firsts.astype(np.uint64)
    keys <<= _HALF
    keys |= seconds.view(np.uint32)
    return keys


def _unpacked(keys: Keys) -> list[Ids]:
    return [(keys >> _HALF).astype(np.int32), keys.astype(np.int32)]


def _counted(keys: Keys) -> tuple[Keys, NDArray[np.int64]]:
    """As `np.unique` with counts, in less memory: the keys are sorted in place."""
    keys.sort()
    is_bound = np.ones(len(keys) + 1, bool)
    is_bound[1:-1] = keys[1:] != keys[:-1]
    bounds = np.flatnonzero(is_bound)
    keys = keys[bounds[:-1]]
    return keys, np.diff(bounds)


def _reduce(spec: TupleCount, tables: Tables, shuffle: Shuffle, partition: int, path: Path, database: Database) -> None:
    files = shuffle.files(partition)
    if spec.width == 2 and 0 < sum(pq.read_metadata(file).num_rows for file in files) <= _PAIRS_IN_MEMORY:
        database.register("counts", _frequent_pairs(files, spec.min_frequency))
    else:
        shuffle.create_view(database, "tuples", partition)
        database.execute(f"""
            CREATE TEMP TABLE counts AS
            SELECT * EXCLUDE (frequency), sum(frequency)::BIGINT AS frequency FROM tuples
            GROUP BY ALL HAVING sum(frequency) >= {spec.min_frequency}
        """)
    tables.create_views(database, "words")
    write_query(path, TABLES[spec.table], database, spec.query)


def _frequent_pairs(files: list[Path], min_frequency: int) -> pa.Table:
    """Most rows stand for one pair, so the rows are counted by a sort, and then the few others add their excess."""
    rows, repeated = [], []
    for file in files:
        firsts, seconds, frequencies = (column.to_numpy() for column in read_table(file).columns)
        rows.append(_packed(firsts, seconds))
        several = np.flatnonzero(frequencies > 1)
        repeated.append((rows[-1][several], frequencies[several] - np.int64(1)))
    keys = np.concatenate(rows)
    rows.clear()
    keys, totals = _counted(keys)
    for some, excess in repeated:
        np.add.at(totals, keys.searchsorted(some), excess)
    kept = np.flatnonzero(totals >= min_frequency)
    return pa.table([*_unpacked(keys[kept]), totals[kept]], ["w0", "w1", "frequency"])
