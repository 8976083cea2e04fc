"""Topics found in a language's own documents: a sample is clustered, and then each document goes to its cluster."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.gate import Gate, Use
from tldcrawl.corpus.tables import FOUND_TOPICS
from tldcrawl.corpus.topics.clustering import MAX_CHARACTERS, Clusters, find_clusters
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import read_table, write_table
from tldcrawl.engine.stages import Folders, Plan

_SAMPLE_SIZE, _TEXTS_AT_ONCE = 3000, 5000
# Sites take turns, or the topics would be those of the largest.
_SAMPLE = f"""
    WITH drawn AS (
        SELECT id FROM documents WHERE {Gate().condition(Use.PUBLISH)}
        ORDER BY row_number() OVER (PARTITION BY site ORDER BY hash(id), id), hash(id), id LIMIT {_SAMPLE_SIZE}
    )
    SELECT left(text, {MAX_CHARACTERS}) FROM documents SEMI JOIN drawn USING (id) ORDER BY id
"""


def find_topics(tables: Tables, folders: Folders) -> Plan:
    """Writes the table `found_topics`."""
    model, out = folders.temp / "clusters.parquet", Tables(folders.out, tables.language).folder("found_topics")
    [keywords] = yield [partial(_cluster, tables, model)]
    yield [partial(_assign, model, keywords, file, out / file.name) for file in tables.files("documents")]


def _cluster(tables: Tables, model: Path, database: Database) -> list[list[str]]:
    tables.create_views(database, "documents")
    if not (clusters := find_clusters([text for (text,) in database.execute(_SAMPLE).fetchall()])):
        return []
    write_table(model, pa.table({"term": clusters.terms, "weight": clusters.weights, "centres": [*clusters.centres]}))
    return clusters.keywords


def _assign(model: Path, keywords: list[list[str]], documents: Path, out: Path, _: Database) -> None:
    table = read_table(documents, ["id", "text"])
    numbers = [0] * len(table)
    if keywords:
        terms, weights, centres = read_table(model).columns
        matrix = pc.list_flatten(centres).to_numpy().reshape(len(terms), -1)
        clusters = Clusters(terms.to_pylist(), weights.to_numpy(), matrix, keywords)
        batches = table.to_batches(_TEXTS_AT_ONCE)
        numbers = [number for batch in batches for number in clusters.nearest(batch["text"].to_pylist())]
    labels = ["", *(f"{number}: {' '.join(words)}" for number, words in enumerate(keywords, 1))]
    write_table(out, pa.table([table["id"], [labels[number] for number in numbers]], schema=FOUND_TOPICS))
