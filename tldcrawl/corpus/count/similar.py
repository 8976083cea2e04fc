"""Each word's most similar words: those that share its most significant contexts.

This is the distributional thesaurus of Biemann and Riedl (2013), with co-occurrences for contexts. A context is a left
neighbour, a right neighbour or a word of the same sentence. Both lists are cut short, a word's contexts and a
context's words, so the work grows with the vocabulary and not with its square.
"""

from __future__ import annotations

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from tldcrawl.corpus.count.words import FIRST_WORD_ID, Sizes
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import SIMILAR_WORDS, TABLES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import create_view, part_name, query_tables, write_query
from tldcrawl.engine.shuffle import Shuffle, partitions_for, scramble
from tldcrawl.engine.stages import Folders, Plan

CONTEXTS_OF_EACH_KIND = 50
WORDS_PER_CONTEXT = 200
MIN_SHARED = 2
MOST_SIMILAR = 20

_TOKENS_PER_PARTITION = 5_000_000
_PAIRS_PER_PARTITION = 3_000_000
_PAIRS_AT_ONCE = 1_000_000
_PAIRS = pa.schema(
    [("word_id", pa.int32()), ("other_id", pa.int32()), ("significance", pa.float64()), ("kind", pa.int32())]
)
_PAIRS_FROM = {
    "sentence_cooccurrences": "SELECT word_id, other_id, significance, 0 AS kind FROM found",
    "neighbour_cooccurrences": """
        SELECT word_id, other_id, significance, 1 AS kind FROM found WHERE above_chance
        UNION ALL SELECT other_id, word_id, significance, 2 FROM found WHERE above_chance
    """,
}
_CONTEXTS = pa.schema(
    [("word_id", pa.int32()), ("context", pa.int64()), ("significance", pa.float64()), ("contexts", pa.int32())]
)


def find_similar_words(tables: Tables, sizes: Sizes, folders: Folders) -> Plan:
    count = partitions_for(sizes.tokens, _TOKENS_PER_PARTITION)
    by_word = [folders.temp / "by-word" / part_name(partition) for partition in range(count)]
    by_context = [folders.temp / "by-context" / part_name(partition) for partition in range(count)]
    shuffle = Shuffle(folders.temp / "pairs", _PAIRS, count)
    sources = [(table, tables.files(table)[n::count]) for table in _PAIRS_FROM for n in range(count)]
    yield [partial(_send_pairs, table, files, shuffle, task) for task, (table, files) in enumerate(sources)]
    yield [partial(_best_contexts, shuffle, n, path) for n, path in enumerate(by_word)]
    shuffle.remove()
    pairs = yield [partial(_best_words, by_word, f"context % {count} = {n}", path) for n, path in enumerate(by_context)]
    shutil.rmtree(folders.temp / "by-word", ignore_errors=True)
    count, out = partitions_for(sum(pairs), _PAIRS_PER_PARTITION), Tables(folders.out, tables.language)
    yield [
        partial(_most_similar, by_context, f"word_id % {count} = {n}", out.part("similar_words", n))
        for n in range(count)
    ]


def _send_pairs(table: str, files: list[Path], shuffle: Shuffle, task: int, database: Database) -> None:
    create_view(database, "found", files, TABLES[table])
    query = f"FROM ({_PAIRS_FROM[table]}) WHERE least(word_id, other_id) >= {FIRST_WORD_ID}"
    batches = query_tables(database, query, _PAIRS, _PAIRS_AT_ONCE)
    shuffle.write(task, ((pairs, scramble(pairs["word_id"].to_numpy().astype(np.uint64))) for pairs in batches))


def _best_contexts(shuffle: Shuffle, partition: int, path: Path, database: Database) -> None:
    shuffle.create_view(database, "pairs", partition)
    query = f"""
        WITH ranked AS (
            SELECT *, row_number() OVER (PARTITION BY word_id, kind ORDER BY significance DESC, other_id) AS place
            FROM pairs
        )
        SELECT word_id, (kind::BIGINT << 32) + other_id AS context, significance,
               count(*) OVER (PARTITION BY word_id) AS contexts
        FROM ranked WHERE place <= {CONTEXTS_OF_EACH_KIND}
    """
    write_query(path, _CONTEXTS, database, query)


def _best_words(files: list[Path], in_partition: str, path: Path, database: Database) -> int:
    """Gives the number of pairs of words that the contexts will yield."""
    create_view(database, "contexts", files, _CONTEXTS)
    query = f"""
        SELECT * FROM contexts WHERE contexts >= {MIN_SHARED} AND {in_partition}
        QUALIFY row_number() OVER (PARTITION BY context ORDER BY significance DESC, word_id) <= {WORDS_PER_CONTEXT}
    """
    write_query(path, _CONTEXTS, database, query)
    create_view(database, "kept", [path], _CONTEXTS)
    pairs = database.execute("SELECT sum(n * n) FROM (SELECT count(*) AS n FROM kept GROUP BY context)")
    return int(pairs.fetchall()[0][0] or 0)


def _most_similar(files: list[Path], in_partition: str, path: Path, database: Database) -> None:
    create_view(database, "contexts", files, _CONTEXTS)
    database.execute(f"CREATE TEMP TABLE own AS SELECT * FROM contexts WHERE {in_partition}")
    query = f"""
        WITH pairs AS (
            SELECT own.word_id, other.word_id AS other_id, count(*) AS shared,
                   round(count(*) / sqrt(any_value(own.contexts * other.contexts)), 4) AS similarity
            FROM own JOIN contexts other ON own.context = other.context
            WHERE own.word_id <> other.word_id GROUP BY 1, 2 HAVING count(*) >= {MIN_SHARED}
        )
        SELECT *, row_number() OVER (PARTITION BY word_id ORDER BY similarity DESC, other_id) AS rank
        FROM pairs QUALIFY rank <= {MOST_SIMILAR} ORDER BY word_id, rank
    """
    write_query(path, SIMILAR_WORDS, database, query)
