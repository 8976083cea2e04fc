"""Dependency subtrees: every connected piece of a parse with two or three words, punctuation aside.

One is written as its head, then its dependents in brackets: `eta/VERB(nsubj:hundur/NOUN obj:fiskur/NOUN)`.
Dependents are sorted, so word order makes no difference.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from tldcrawl.corpus.count.words import Sizes
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import SUBTREES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import read_rows, write_query
from tldcrawl.engine.shuffle import Hashes, Shuffle, partitions_for
from tldcrawl.engine.stages import Folders, Plan

_TOKENS_PER_PARTITION = 500_000
_SUBTREES_AT_ONCE = 200_000

Subtree = tuple[str, int, str]  # the head's lemma, the number of words, the written form


def count_subtrees(min_frequency: int, tables: Tables, sizes: Sizes, folders: Folders) -> Plan:
    shuffle = Shuffle(folders.temp, SUBTREES, partitions_for(sizes.tokens, _TOKENS_PER_PARTITION))
    yield [partial(_map, file, part, shuffle) for part, file in enumerate(tables.files("tokens"))]
    out = Tables(folders.out, tables.language)
    yield [partial(_reduce, min_frequency, shuffle, n, out.part("subtrees", n)) for n in range(shuffle.partitions)]


def _subtrees(sentence: dict[str, Any]) -> Iterator[Subtree]:
    lemmas, tags = sentence["lemmas"], sentence["upos"]
    words = [f"{lemma}/{tag}" for lemma, tag in zip(lemmas, tags, strict=True)]
    dependents = defaultdict(list)
    for place, (head, relation) in enumerate(zip(sentence["heads"], sentence["relations"], strict=True)):
        if head > 0 and "PUNCT" not in (tags[place], tags[head - 1]):
            dependents[head - 1].append((f"{relation}:{words[place]}", place))
    for head, arcs in dependents.items():
        for arc, place in arcs:
            yield lemmas[head], 2, f"{words[head]}({arc})"
            for lower, _ in dependents.get(place, ()):
                yield lemmas[head], 3, f"{words[head]}({arc}({lower}))"
        for (one, _), (other, _) in combinations(sorted(arcs), 2):
            yield lemmas[head], 3, f"{words[head]}({one} {other})"


def _map(file: Path, part: int, shuffle: Shuffle, _: Database) -> None:
    shuffle.write(part, map(_hashed, _counted(file)))


def _counted(file: Path) -> Iterator[Counter[Subtree]]:
    counts: Counter[Subtree] = Counter()
    for sentence in read_rows(file, ["lemmas", "upos", "heads", "relations"]):
        counts.update(_subtrees(sentence))
        if len(counts) >= _SUBTREES_AT_ONCE:
            yield counts
            counts = Counter()
    if counts:
        yield counts


def _hashed(counts: Counter[Subtree]) -> tuple[pa.Table, Hashes]:
    hashes = np.fromiter((xxhash.xxh3_64_intdigest(written.encode()) for _, _, written in counts), np.uint64)
    return pa.table([*zip(*counts, strict=True), list(counts.values())], schema=SUBTREES), hashes


def _reduce(min_frequency: int, shuffle: Shuffle, partition: int, path: Path, database: Database) -> None:
    shuffle.create_view(database, "subtrees", partition)
    query = f"""
        SELECT head, size, subtree, sum(frequency)::BIGINT AS frequency FROM subtrees
        GROUP BY ALL HAVING sum(frequency) >= {min_frequency} ORDER BY head, subtree, size
    """
    write_query(path, SUBTREES, database, query)
