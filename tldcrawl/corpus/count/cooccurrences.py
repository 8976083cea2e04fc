"""Pairs of words in one sentence, side by side, or at a distance, with Dunning's (1993) log-likelihood."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tldcrawl.corpus.count.tuples import Ids, Round, TupleCount, count_tuples, tokens_after
from tldcrawl.corpus.count.words import Sizes, distinct_in_sentences
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import NEIGHBOUR_COOCCURRENCES, POSITIONAL_COOCCURRENCES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import create_view, write_query
from tldcrawl.engine.stages import Folders, Plan

MIN_FREQUENCY = 3
MIN_SENTENCE_SIGNIFICANCE = 6.63  # 1% chance of error
MIN_NEIGHBOUR_SIGNIFICANCE = 3.84  # 5%
MAX_DISTANCE = 5

_DISTANCE_BITS = 3  # the low bits of a pair's second member


def count_sentence_cooccurrences(tables: Tables, sizes: Sizes, folders: Folders) -> Plan:
    pairs = f"SELECT w0 AS word_id, w1 AS other_id, frequency, {sizes.sentences} AS trials FROM counts"
    query = f"""
        SELECT unnest([word_id, other_id]) AS word_id, unnest([other_id, word_id]) AS other_id,
               frequency, significance, above_chance
        FROM ({_significant(pairs, "sentences", MIN_SENTENCE_SIGNIFICANCE)}) WHERE above_chance ORDER BY 1, 2
    """
    tuples = partial(_sentence_pairs, sizes.last_id(MIN_FREQUENCY))
    spec = TupleCount("sentence_cooccurrences", 2, tuples, _all_pairs, MIN_FREQUENCY, query)
    yield from count_tuples(spec, tables, sizes, folders)


def count_neighbour_cooccurrences(tables: Tables, sizes: Sizes, folders: Folders) -> Plan:
    yield from count_tuples(_distance_count("neighbour_cooccurrences", range(1, 2), sizes), tables, sizes, folders)


def count_positional_cooccurrences(tables: Tables, sizes: Sizes, folders: Folders) -> Plan:
    """The pairs at distance 1 are the neighbours, which must have been counted."""
    table, neighbours = "positional_cooccurrences", tables.files("neighbour_cooccurrences")
    out = Tables(folders.out, tables.language)
    yield [partial(_copy_neighbours, file, out.part(table, part)) for part, file in enumerate(neighbours)]
    spec = _distance_count(table, range(2, MAX_DISTANCE + 1), sizes)
    yield from count_tuples(spec, tables, sizes, folders, first_part=len(neighbours))


def _copy_neighbours(file: Path, path: Path, database: Database) -> None:
    create_view(database, "pairs", [file], NEIGHBOUR_COOCCURRENCES)
    query = "SELECT *, 1 AS distance FROM pairs ORDER BY word_id, other_id"
    write_query(path, POSITIONAL_COOCCURRENCES, database, query)


def _distance_count(table: str, distances: range, sizes: Sizes) -> TupleCount:
    trials = [sizes.pairs_at(distance) for distance in range(1, distances.stop)]
    pairs = f"""
        SELECT w0 AS word_id, w1 >> {_DISTANCE_BITS} AS other_id, w1 % {1 << _DISTANCE_BITS} AS distance,
               frequency, {trials}[distance] AS trials
        FROM counts
    """
    query = f"{_significant(pairs, 'frequency', MIN_NEIGHBOUR_SIGNIFICANCE)} ORDER BY word_id, other_id, distance"
    tuples = partial(_distance_pairs, distances, sizes.last_id(MIN_FREQUENCY))
    return TupleCount(table, 2, tuples, partial(np.multiply, len(distances)), MIN_FREQUENCY, query)


def _significant(pairs: str, marginal: str, min_significance: float) -> str:
    """SQL for those of the pairs that pass. `marginal` is the column of `words` that their words are counted by."""

    def x(*values: str) -> str:
        return " + ".join(f"({value}) * ln(greatest({value}, 1))" for value in values)

    return f"""
        SELECT *, round(score, 2) AS significance, k * n > a * b AS above_chance
        FROM (
            SELECT pairs.*, pairs.frequency::DOUBLE AS k, trials::DOUBLE AS n,
                   one.{marginal}::DOUBLE AS a, other.{marginal}::DOUBLE AS b,
                   2 * ({x("n", "k", "a - k", "b - k", "n - a - b + k")} - ({x("a", "b", "n - a", "n - b")})) AS score
            FROM ({pairs}) pairs JOIN words one ON one.id = word_id JOIN words other ON other.id = other_id
        )
        WHERE score >= {min_significance}
    """


def _all_pairs(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    return lengths * (lengths - 1) // 2


def _sentence_pairs(last_id: int, ids: Ids, lengths: Ids, round_: Round) -> list[Ids]:
    """Each pair of distinct words once for a sentence, the lower id first."""
    sentences, ids = distinct_in_sentences(ids, lengths)
    is_frequent = ids <= last_id
    ids = ids[is_frequent]
    partners = tokens_after(np.bincount(sentences[is_frequent]).astype(np.int32))
    partners[~round_.takes(ids)] = 0
    # A token's partners are the run of tokens that starts right after it.
    run_starts = partners.cumsum(dtype=np.int32) - partners
    seconds = np.repeat(np.arange(1, len(ids) + 1, dtype=np.int32) - run_starts, partners)
    seconds += np.arange(len(seconds), dtype=np.int32)
    return [np.repeat(ids, partners), ids[seconds]]


def _distance_pairs(distances: range, last_id: int, ids: Ids, lengths: Ids, round_: Round) -> list[Ids]:
    after, is_frequent = tokens_after(lengths), ids <= last_id
    is_first = is_frequent & round_.takes(ids)
    firsts, seconds = [], []
    for distance in distances:
        starts = np.flatnonzero((after >= distance) & is_first)
        starts = starts[is_frequent[starts + distance]]
        firsts.append(ids[starts])
        seconds.append(ids[starts + distance] << _DISTANCE_BITS | distance)
    return [np.concatenate(firsts), np.concatenate(seconds)]
