"""Counts each language's words, numbers them as Leipzig does, and rewrites the sentences as word ids."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import WORD_IDS, WORDS
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import (
    create_view,
    parquet_writer,
    part_name,
    query_tables,
    read_range,
    read_table,
    write_query,
    write_table,
)
from tldcrawl.engine.shuffle import Shuffle, partitions_for
from tldcrawl.engine.stages import Folders, Plan
from tldcrawl.text.tokens import MASKS

FIRST_WORD_ID = 101
_ASCII_PUNCTUATION_IDS = {mark: number for number, mark in enumerate(string.punctuation, 1)}
_PARTS_PER_PARTITION = 12

_TOTALS = pa.schema([("word", pa.string()), ("frequency", pa.int64()), ("sentences", pa.int64())])
_PART_WORDS = pa.schema([*_TOTALS, ("part", pa.int32()), ("local_id", pa.int32())])
_IDS = pa.schema([("part", pa.int32()), ("local_id", pa.int32()), ("id", pa.int32())])


@dataclass(frozen=True)
class Sizes:
    """The statistics of a language's text that the later counts need."""

    parts: int
    lengths: list[list[int]]  # pairs of a length in tokens and the sentences that have it
    text_bytes: int
    types: int
    last_ids: list[int]  # of the words that occur at least once, twice and three times

    @property
    def sentences(self) -> int:
        return sum(count for _, count in self.lengths)

    @property
    def tokens(self) -> int:
        return self.pairs_at(0)

    def pairs_at(self, distance: int) -> int:
        return sum(max(0, length - distance) * count for length, count in self.lengths)

    def last_id(self, min_frequency: int) -> int:
        """No word with a higher id is that frequent."""
        return self.last_ids[min(min_frequency, len(self.last_ids)) - 1]


def count_words(tables: Tables, folders: Folders) -> Plan:
    """Writes `words` and `word_ids`, and returns `Sizes`. Each part is counted before the shuffle, to avoid skew."""
    files, out = tables.files("tokens"), Tables(folders.out, tables.language)
    shuffle = Shuffle(folders.temp / "words", _PART_WORDS, partitions_for(len(files), _PARTS_PER_PARTITION))
    partitions = range(shuffle.partitions)
    totals = [folders.temp / "totals" / part_name(partition) for partition in partitions]
    ids = [folders.temp / "ids" / part_name(partition) for partition in partitions]

    measures = yield [partial(_count_part, file, part, shuffle) for part, file in enumerate(files)]
    types = yield [partial(_add_up, shuffle, partition, totals[partition]) for partition in partitions]
    [last_ids] = yield [partial(_number_words, totals, out.part("words", 0))]
    yield [partial(_look_up_ids, shuffle, partition, out, ids[partition]) for partition in partitions]
    shuffle.remove()
    yield [partial(_rewrite_part, file, part, ids, out.folder("word_ids")) for part, file in enumerate(files)]

    lengths: Counter[int] = Counter()
    for part_lengths, _ in measures:
        lengths.update(dict(part_lengths))
    text_bytes = sum(size for _, size in measures)
    return asdict(Sizes(len(files), sorted(map(list, lengths.items())), text_bytes, sum(types), last_ids))


def distinct_in_sentences(
    ids: NDArray[np.int32], lengths: NDArray[np.int32]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The sentence and the id of each distinct word of each sentence, sorted by both."""
    keys = np.repeat(np.arange(len(lengths), dtype=np.int64) << 32, lengths) | ids
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return keys >> 32, keys.astype(np.int32)


def _read_tokens(file: Path) -> tuple[pa.DictionaryArray, NDArray[np.int32]]:
    """All of a part's tokens as numbers in a dictionary, and each sentence's length."""
    tokens = read_table(file, ["tokens"], encoded=["tokens.list.element"])["tokens"]
    return pc.list_flatten(tokens).combine_chunks(), pc.list_value_length(tokens).to_numpy()


def _count_part(file: Path, part: int, shuffle: Shuffle, _: Database) -> tuple[list[list[int]], int]:
    tokens, lengths = _read_tokens(file)
    words, local_ids = tokens.dictionary, tokens.indices.to_numpy()
    frequencies = np.bincount(local_ids)
    sentences = np.bincount(distinct_in_sentences(local_ids, lengths)[1])
    columns = [words, frequencies, sentences, np.full(len(words), part), np.arange(len(words))]
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, words.cast(pa.binary()).to_pylist()), np.uint64, len(words))
    shuffle.write(part, [(pa.table(columns, schema=_PART_WORDS), hashes)])
    text_bytes = int(frequencies @ (pc.binary_length(words).to_numpy() + 1))
    return np.column_stack(np.unique(lengths, return_counts=True)).tolist(), text_bytes


def _add_up(shuffle: Shuffle, partition: int, path: Path, database: Database) -> int:
    shuffle.create_view(database, "part_words", partition)
    query = "SELECT word, sum(frequency)::BIGINT frequency, sum(sentences)::BIGINT sentences FROM part_words"
    return write_query(path, _TOTALS, database, f"{query} GROUP BY word")


def _number_words(totals: list[Path], path: Path, database: Database) -> list[int]:
    with parquet_writer(path, WORDS) as writer:
        create_view(database, "totals", totals, _TOTALS)
        punctuation = _numbered_punctuation(database)
        database.register("punctuation", punctuation)
        top_frequency, *counts = database.execute("""
            SELECT coalesce(max(frequency), 1),
                   count(*), count(*) FILTER (frequency > 1), count(*) FILTER (frequency > 2)
            FROM totals ANTI JOIN punctuation USING (word)
        """).fetchall()[0]
        writer.write_table(_with_classes(punctuation, top_frequency))
        for words in _numbered_words(database):
            writer.write_table(_with_classes(words, top_frequency))
    return [FIRST_WORD_ID - 1 + count for count in counts]


def _numbered_punctuation(database: Database) -> pa.Table:
    """ASCII's marks have fixed ids. Masks and the commonest other marks get the rest; rarer ones count as words."""
    marks = database.sql(rf"""
        SELECT * FROM totals WHERE word IN {MASKS} OR regexp_full_match(word, '[\pP\pS]+')
        ORDER BY strlen(word) > 1, word NOT IN {MASKS}, frequency DESC, word LIMIT 100
    """).to_arrow_table()
    free_ids = iter(range(len(_ASCII_PUNCTUATION_IDS) + 1, FIRST_WORD_ID))
    rows = [row | {"id": _ASCII_PUNCTUATION_IDS.get(row["word"]) or next(free_ids, 0)} for row in marks.to_pylist()]
    return pa.Table.from_pylist([row for row in rows if row["id"]], WORDS).sort_by("id")


def _numbered_words(database: Database) -> Iterator[pa.Table]:
    query = "SELECT * FROM totals ANTI JOIN punctuation USING (word) ORDER BY frequency DESC, word"
    first = 1
    for words in query_tables(database, query, _TOTALS):
        ranks = np.arange(first, first + len(words))
        yield words.append_column("rank", [ranks]).append_column("id", [ranks + FIRST_WORD_ID - 1])
        first += len(words)


def _with_classes(words: pa.Table, top_frequency: int) -> pa.Table:
    classes = np.round(np.log2(top_frequency / words["frequency"].to_numpy())).clip(0)
    return pa.table([*words.select(WORDS.names[:-1]).columns, classes], schema=WORDS)


def _look_up_ids(shuffle: Shuffle, partition: int, out: Tables, path: Path, database: Database) -> None:
    shuffle.create_view(database, "part_words", partition)
    out.create_views(database, "words")
    query = "SELECT part, local_id, id FROM part_words JOIN words USING (word) ORDER BY part"
    write_query(path, _IDS, database, query)


def _rewrite_part(file: Path, part: int, ids: list[Path], folder: Path, _: Database) -> None:
    tokens, lengths = _read_tokens(file)
    found = read_range(ids, "part", range(part, part + 1))
    id_of = np.zeros(len(tokens.dictionary), np.int32)
    id_of[found["local_id"].to_numpy()] = found["id"].to_numpy()
    offsets = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
    word_ids = pa.ListArray.from_arrays(offsets, id_of[tokens.indices.to_numpy()])
    sentences = read_table(file, ["sentence"])["sentence"]
    write_table(folder / file.name, pa.table([sentences, word_ids], schema=WORD_IDS))
