"""Counts n-grams, the shortest first.

An n-gram is no more frequent than the two shorter ones inside it, so it is counted only if both of those were listed
(Apriori; Agrawal and Srikant 1994). A Bloom filter of limited size stands for that list. It lets some rare n-grams
through, and more of them in a huge corpus, which costs time but changes no count.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tldcrawl.corpus.count.tuples import (
    MAX_NGRAM_LENGTH,
    Ids,
    Round,
    TupleCount,
    count_tuples,
    hash_tuples,
    tokens_after,
)
from tldcrawl.corpus.count.words import Sizes
from tldcrawl.corpus.folder import Tables
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import read_table, write_table
from tldcrawl.engine.stages import Folders, Plan

_MOST_FILTER_BYTES = 1 << 23


def count_ngrams(min_frequency: int, tables: Tables, sizes: Sizes, folders: Folders) -> Plan:
    out, next_part = Tables(folders.out, tables.language), 0
    tuples = partial(_bigrams, sizes.last_id(min_frequency))
    for n in range(2, MAX_NGRAM_LENGTH + 1):
        spec, first_part = TupleCount("ngrams", n, tuples, np.asarray, min_frequency, _query(n)), next_part
        next_part = yield from count_tuples(spec, tables, sizes, folders, first_part)
        if n < MAX_NGRAM_LENGTH:
            files, listed = [out.part("ngrams", k) for k in range(first_part, next_part)], folders.temp / f"listed-{n}"
            yield [partial(_write_filter, n, files, min(_MOST_FILTER_BYTES, sizes.tokens // 8 + 1), listed)]
            tuples = partial(_longer_ngrams, n + 1, listed)


def _bigrams(last_id: int, ids: Ids, lengths: Ids, round_: Round) -> list[Ids]:
    return _ngrams(2, ids <= last_id, ids, lengths, round_)


def _longer_ngrams(n: int, listed: Path, ids: Ids, lengths: Ids, round_: Round) -> list[Ids]:
    bloom = read_table(listed)["bits"].to_numpy()
    places = _places([np.roll(ids, -offset) for offset in range(n - 1)], len(bloom))
    return _ngrams(n, bloom[places >> 3] >> (places & 7) & 1 == 1, ids, lengths, round_)


def _ngrams(n: int, is_frequent: NDArray[np.bool_], ids: Ids, lengths: Ids, round_: Round) -> list[Ids]:
    """`is_frequent` says for each token whether the `n - 1` tokens from there on may be frequent."""
    starts = np.flatnonzero((tokens_after(lengths) >= n - 1) & round_.takes(ids) & is_frequent)
    starts = starts[is_frequent[starts + 1]]
    return [ids[starts + offset] for offset in range(n)]


def _write_filter(n: int, files: list[Path], size_bytes: int, path: Path, _: Database) -> None:
    is_listed = np.zeros(8 * size_bytes, bool)
    for file in files:
        with pq.ParquetFile(file) as ngrams:
            for batch in ngrams.iter_batches(columns=["word_ids"], use_threads=False):
                ids = batch["word_ids"].flatten().to_numpy()
                is_listed[_places([ids[offset::n] for offset in range(n)], size_bytes)] = True
    write_table(path, pa.table({"bits": np.packbits(is_listed, bitorder="little")}))


def _places(columns: list[Ids], size_bytes: int) -> Ids:
    """Each n-gram's bit in a filter of this size."""
    return ((hash_tuples(columns) >> 32) * (8 * size_bytes) >> 32).astype(np.int32)


def _query(n: int) -> str:
    ids = ", ".join(f"w{place}" for place in range(n))
    words = ", ".join(f"word{place}.word" for place in range(n))
    joins = " ".join(f"JOIN used word{place} ON word{place}.id = w{place}" for place in range(n))
    return f"""
        WITH used AS MATERIALIZED (SELECT id, word FROM words WHERE id IN (SELECT unnest([{ids}]) FROM counts))
        SELECT {n} AS n, frequency, concat_ws(' ', {words}) AS ngram, [{ids}] AS word_ids
        FROM counts {joins} ORDER BY frequency DESC, {ids}
    """
