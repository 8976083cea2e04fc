"""Each word's most similar words: those that share its most significant contexts.

This is the distributional thesaurus of Biemann and Riedl (2013), with co-occurrences for contexts. A context is a left
neighbour, a right neighbour or a word of the same sentence. Both lists are cut short, a word's contexts and a
context's words, so the work grows with the vocabulary and not with its square.
"""

from __future__ import annotations

import shutil
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tldcrawl.batches import batches
from tldcrawl.corpus.count.words import FIRST_WORD_ID, Sizes
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import SIMILAR_WORDS, TABLES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import create_view, parquet_writer, part_name, query_tables, write_query
from tldcrawl.engine.shuffle import Shuffle, partitions_for, scramble
from tldcrawl.engine.stages import Folders, Plan

CONTEXTS_OF_EACH_KIND = 50
WORDS_PER_CONTEXT = 200
MIN_SHARED = 2
MOST_SIMILAR = 20

_TOKENS_PER_PARTITION = 5_000_000
_PAIRS_PER_PARTITION = 30_000_000
_CONTEXTS_AT_ONCE = 40_000  # each gives up to `WORDS_PER_CONTEXT` pairs
_ROUNDING = 0.0002  # similarities this close may be equal once they are rounded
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
    tables = query_tables(database, query, _PAIRS, _PAIRS_AT_ONCE)
    shuffle.write(task, ((pairs, scramble(pairs["word_id"].to_numpy().astype(np.uint64))) for pairs in tables))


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
    database.execute(f"CREATE TEMP TABLE partition AS SELECT * FROM contexts WHERE {in_partition}")
    sizes = database.execute("SELECT word_id, count(*) FROM partition GROUP BY 1 ORDER BY 1").fetchall()
    query = f"""
        SELECT *, row_number() OVER (PARTITION BY word_id ORDER BY similarity DESC, other_id) AS rank
        FROM (SELECT word_id, other_id, shared, round(shared / sqrt(contexts), 4) AS similarity FROM candidates)
        QUALIFY rank <= {MOST_SIMILAR} ORDER BY word_id, rank
    """
    with parquet_writer(path, SIMILAR_WORDS) as writer:
        for words in batches(sizes, itemgetter(1), _CONTEXTS_AT_ONCE):
            own = f"partition WHERE word_id BETWEEN {words[0][0]} AND {words[-1][0]}"
            others = f"contexts WHERE context IN (SELECT context FROM {own})"
            found = (database.sql(f"SELECT word_id, context, contexts FROM {rows}") for rows in (own, others))
            database.register("candidates", _candidates(*(rows.to_arrow_table() for rows in found)))
            for table in query_tables(database, query, SIMILAR_WORDS):
                writer.write_table(table)


def _candidates(own: pa.Table, others: pa.Table) -> pa.Table:
    """The pairs that may be among a word's most similar. A product of sparse matrices counts their shared contexts."""
    contexts = pc.unique(own["context"])
    (own_ids, own_sizes, left), (other_ids, other_sizes, right) = (_matrix(rows, contexts) for rows in (own, others))
    product = left @ right.T.tocsr()
    places = np.flatnonzero(product.data >= MIN_SHARED)
    bounds, columns, shared = places.searchsorted(product.indptr), product.indices[places], product.data[places]
    rows = np.repeat(np.arange(len(own_ids)), np.diff(bounds))
    sizes = own_sizes[rows] * other_sizes[columns]
    similarities, least = shared / np.sqrt(sizes), np.zeros(len(own_ids))
    place = -1 - MOST_SIMILAR  # a word is among its own pairs
    for row in np.flatnonzero(np.diff(bounds) > MOST_SIMILAR):
        least[row] = np.partition(similarities[bounds[row] : bounds[row + 1]], place)[place] - _ROUNDING
    kept = np.flatnonzero(similarities >= least[rows])
    pairs = {"word_id": own_ids[rows[kept]], "other_id": other_ids[columns[kept]]}
    table = pa.table(pairs | {"shared": shared[kept], "contexts": sizes[kept]})
    return table.filter(pairs["word_id"] != pairs["other_id"])


def _matrix(rows: pa.Table, contexts: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int32], Any]:
    """The words, how many contexts each has in all, and a matrix of the words by these contexts."""
    from scipy import sparse  # the viewer imports this package, and has no use for SciPy

    words = rows["word_id"].combine_chunks().dictionary_encode()
    numbers, sizes = words.indices.to_numpy(), np.zeros(len(words.dictionary), np.int32)
    sizes[numbers] = rows["contexts"].to_numpy()
    places = numbers, pc.index_in(rows["context"], contexts).to_numpy()
    matrix = sparse.csr_matrix((np.ones(len(rows), np.int32), places), (len(sizes), len(contexts)))
    return words.dictionary.to_numpy(), sizes, matrix
