"""Writes each language's `documents`, `paragraphs` and `sentences`, and what became of every converted document.

Each shard writes fragments by language. Then each language's fragments are joined into parts of about one size.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.batches import batches
from tldcrawl.corpus.convert import Shard
from tldcrawl.corpus.dedup import Deduplicator
from tldcrawl.corpus.drops import DROPPED, DROPPED_FOLDER, Drops, count_drops, write_drops
from tldcrawl.corpus.extract.splitting import Extractor
from tldcrawl.corpus.folder import PART_TEXT_BYTES, Counts, Tables
from tldcrawl.corpus.sightings import Sightings
from tldcrawl.corpus.tables import DOCUMENTS, FAULT, FILTERED, PARAGRAPHS, SENTENCES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import copy_table, part_name, read_table, write_table
from tldcrawl.engine.stages import Folders, Task
from tldcrawl.records import OPT_OUTS

FILTERED_FOLDER = "filtered"


@dataclass(frozen=True)
class Fragment:
    """A run of one shard's documents in one language, in temporary tables."""

    language: str
    number: int  # the id of its first document
    sentences: int
    text_bytes: int


def write_fragments(
    extractor: Extractor,
    founded: frozenset[str],
    duplicates: Deduplicator,
    sightings: Sightings,
    folders: Folders,
    shard: Shard,
    database: Database,
) -> tuple[list[Fragment], Counts]:
    """Returns the shard's fragments, and its counts."""
    split, decisions, drops = extractor.split(shard), extractor.decisions(shard), Drops()
    documents, sentences = split["documents"], split["sentences"]
    documents = documents.append_column("text", pc.binary_join(documents["paragraphs"], "\n"))
    for name in ("copies", "first_day"):
        documents = documents.append_column(name, decisions[name].take(_places(documents, decisions)))
    dates = sightings.first_seen(shard.ids, split["sightings"], documents, sentences, database)
    documents, sentences = (
        documents.append_column("first_seen", dates[0]),
        sentences.append_column("first_seen", dates[1]),
    )

    if not (is_founded := np.isin(documents["language"].to_numpy(), list(founded))).all():
        unfounded, documents = documents.filter(~is_founded), documents.filter(is_founded)
        drops.add_rows("documents", "too little running text for a corpus", unfounded, unfounded["text"])
        sentences = sentences.filter(_places(sentences, documents).is_valid())
    is_repeated = duplicates.are_duplicates(sentences, shard.ids)
    if extractor.options.all_sentences:
        faults = pc.if_else(is_repeated, "duplicate", sentences["fault"])
        sentences = sentences.drop_columns("fault").append_column("fault", faults)
    else:
        repeated, sentences = sentences.filter(is_repeated), sentences.drop_columns("fault").filter(~is_repeated)
        sources = documents.select(["document", "language", "url", "opted_out", "adult"])
        drops.add_rows("sentences", "duplicate", sources.take(_places(repeated, documents)), repeated["text"])
    dropped = pa.concat_tables([split["drops"].select(DROPPED.names), drops.table()])
    _write_drops(dropped, decisions, folders.out, shard)

    counts, fragments = count_drops(dropped), list(_fragments(documents, sentences, folders.temp))
    counts["opt_outs"].update(flag for flag in pc.list_flatten(documents["flags"]).to_pylist() if flag in OPT_OUTS)
    counts["language_documents"].update(documents["language"].to_pylist())
    for fragment in fragments:
        counts["language_sentences"][fragment.language] += fragment.sentences
    return fragments, counts


def _places(rows: pa.Table, documents: pa.Table) -> pa.ChunkedArray:
    """For each row, the place of its document among `documents`, or null."""
    return pc.index_in(rows["document"], documents["document"].combine_chunks())


def _fragments(documents: pa.Table, sentences: pa.Table, root: Path) -> Iterator[Fragment]:
    """Writes them under `root`. Their sentences are not yet numbered."""
    sizes, by_language = pc.binary_length(documents["text"]).to_pylist(), defaultdict(list)
    for place, language in enumerate(documents["language"].to_pylist()):
        by_language[language].append(place)
    for language, places in by_language.items():
        for group in batches(places, sizes.__getitem__, PART_TEXT_BYTES):
            taken = documents.take(group)
            own, texts = sentences.filter(_places(sentences, taken).is_valid()), taken["paragraphs"].combine_chunks()
            parents = texts.value_parent_indices()
            positions = np.arange(len(parents)) - texts.offsets.take(parents).to_numpy()
            tables = {
                "documents": taken.rename_columns({"document": "id"}).select(DOCUMENTS.names).cast(DOCUMENTS),
                "paragraphs": pa.table(
                    [taken["document"].take(parents), positions, texts.flatten()], schema=PARAGRAPHS
                ),
                "sentences": own.select([name for name in (*SENTENCES.names, FAULT.name) if name in own.column_names]),
            }
            fragment = Fragment(language, taken["document"][0].as_py(), len(own), sum(sizes[n] for n in group))
            for name, table in tables.items():
                write_table(Tables(root, language).part(name, fragment.number), table)
            yield fragment


def _write_drops(dropped: pa.Table, decisions: pa.Table, out: Path, shard: Shard) -> None:
    """Writes the shard's parts of `dropped/`, and of `filtered/`: stage 2's decisions with this stage's reasons."""
    write_drops(out / DROPPED_FOLDER / f"sentences-{part_name(shard.number)}", dropped)
    documents = dropped.filter(pc.equal(dropped["kind"], "documents"))
    columns = dict(zip(decisions.column_names, decisions.columns, strict=True))
    columns["reason"] = pc.coalesce(documents["reason"].take(_places(decisions, documents)), decisions["reason"])
    write_table(out / FILTERED_FOLDER / part_name(shard.number), pa.table(columns, schema=FILTERED))


def join_tasks(fragments: list[Fragment], folders: Folders) -> Iterator[Task]:
    for _, of_language in groupby(sorted(fragments, key=attrgetter("language")), attrgetter("language")):
        first_id = 1
        for number, group in enumerate(batches(of_language, attrgetter("text_bytes"), PART_TEXT_BYTES)):
            yield partial(_join, group, folders, number, first_id)
            first_id += sum(fragment.sentences for fragment in group)


def _join(fragments: list[Fragment], folders: Folders, number: int, first_id: int, _: Database) -> None:
    source, out = (Tables(root, fragments[0].language) for root in (folders.temp, folders.out))
    for name in ("documents", "paragraphs", "sentences"):
        files = [source.part(name, fragment.number) for fragment in fragments]
        if len(files) == 1 and name != "sentences":
            copy_table(files[0], out.part(name, number))
            continue
        table = pa.concat_tables(map(read_table, files))
        if name == "sentences":
            table = table.add_column(0, "id", [first_id + np.arange(len(table))])
        write_table(out.part(name, number), table)
