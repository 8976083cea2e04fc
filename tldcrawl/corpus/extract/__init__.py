"""Stage 3, extract: each language's unique documents, paragraphs and sentences.

Each shard's documents are split into sentences, de-duplicated against all other shards, and written as fragments by
language. Last, each language's fragments are joined into parts of about one size.
"""

from __future__ import annotations

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, groupby
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow as pa

from tldcrawl.corpus.convert import Shard
from tldcrawl.corpus.convert.readers import LanguageModel
from tldcrawl.corpus.dedup import DedupKey, Deduplicator, text_key
from tldcrawl.corpus.document import CorpusDocument, write_part
from tldcrawl.corpus.extract.sentences import with_sentences
from tldcrawl.corpus.filter import decisions_file
from tldcrawl.corpus.folder import PART_TEXT_BYTES, Counts, Tables
from tldcrawl.corpus.tables import CONVERTED
from tldcrawl.engine.database import Database
from tldcrawl.engine.executor import batches
from tldcrawl.engine.parquet import part_name, read_rows, read_table, write_rows, write_table
from tldcrawl.engine.stages import Folders, Plan, Task
from tldcrawl.records import OPT_OUTS, Flag

_MEAN_SENTENCE_BYTES = 100
_SENTENCES = [("sentences", pa.list_(pa.string())), ("sentence_paragraphs", pa.list_(pa.int32()))]
_SPLIT = pa.schema([*CONVERTED, ("id", pa.int64()), ("copies", pa.int64()), *_SENTENCES])


@dataclass(frozen=True)
class Extractor:
    """What splitting a shard's documents needs."""

    corpus_folder: Path
    model: LanguageModel
    abbreviations: frozenset[str]


@dataclass(frozen=True)
class _Fragment:
    language: str
    number: int  # the id of its first document
    sentences: int
    text_bytes: int


def extract(extractor: Extractor, shards: Sequence[Shard], kept_bytes: int, folders: Folders) -> Plan:
    """Returns counts to be added up: drops by reason, and each language's sizes."""
    # Paragraphs are compared once more, since two may have differed only in foreign sentences.
    keys = kept_bytes // _MEAN_SENTENCE_BYTES
    passes = {kind: Deduplicator(folders.temp / kind, keys) for kind in ("paragraphs", "sentences")}
    files = [(shard, folders.temp / "split" / part_name(shard.number)) for shard in shards]
    dropped = yield [partial(_split_shard, extractor, shard, path, passes) for shard, path in files]
    yield [task for dedup in passes.values() for task in dedup.reduce_tasks()]
    for dedup in passes.values():
        dedup.remove_keys()
    written = yield [partial(_write_fragments, shard.ids, path, passes, folders.temp) for shard, path in files]
    shutil.rmtree(folders.temp / "split", ignore_errors=True)
    yield list(_join_tasks([_Fragment(**row) for rows, _ in written for row in rows], folders))
    return [*dropped, *(counts for _, counts in written)]


def _split_shard(
    extractor: Extractor, shard: Shard, path: Path, passes: dict[str, Deduplicator], _: Database
) -> Counts:
    dropped: Counts = defaultdict(Counter)
    identifier, documents = extractor.model.load(), []
    for whole, decision in zip(
        shard.documents(), read_rows(decisions_file(extractor.corpus_folder, shard)), strict=True
    ):
        paragraphs = [whole.paragraphs[position] for position in decision["kept_paragraphs"]]
        kept = replace(whole, paragraphs=paragraphs, paragraph_flags=[""] * len(paragraphs), copies=decision["copies"])
        if paragraphs and (document := with_sentences(kept, identifier, extractor.abbreviations, dropped)):
            documents.append(document)
    for kind, dedup in passes.items():
        texts = ((one, n, text) for one in documents for n, text in enumerate(getattr(one, kind)))
        dedup.send(
            shard.number,
            [DedupKey(text_key(one.language, text), int(one.opted_out), one.id, n) for one, n, text in texts],
        )
    write_rows(path, _SPLIT, list(map(vars, documents)))
    return dropped


def _write_fragments(
    ids: range, path: Path, passes: dict[str, Deduplicator], folder: Path, _: Database
) -> tuple[list[_Fragment], Counts]:
    counts: Counts = defaultdict(Counter)
    duplicates = {kind: {(one.document, one.position) for one in passes[kind].duplicates_in(ids)} for kind in passes}
    by_language = defaultdict(list)
    for row in read_rows(path):
        document = _without(CorpusDocument(**row), **duplicates)
        counts["paragraphs"]["differed only in foreign text"] += document.paragraph_flags.count(Flag.DUPLICATE)
        counts["sentences"]["duplicate"] += len(row["sentences"]) - len(document.sentences)
        if all(document.paragraph_flags):
            counts["documents"]["only repeated paragraphs"] += 1
            continue
        by_language[document.language].append(document)
        counts["opt_outs"].update(flag for flag in document.flags if flag in OPT_OUTS)
        counts["language_documents"][document.language] += 1
        counts["language_sentences"][document.language] += len(document.sentences)
    fragments = []
    for language, documents in by_language.items():
        for group in batches(documents, CorpusDocument.text_bytes, PART_TEXT_BYTES):
            write_part(Tables(folder, language), group[0].id, group)
            sizes = sum(len(one.sentences) for one in group), sum(map(CorpusDocument.text_bytes, group))
            fragments.append(_Fragment(language, group[0].id, *sizes))
    return fragments, counts


def _without(
    document: CorpusDocument, paragraphs: set[tuple[int, int]], sentences: set[tuple[int, int]]
) -> CorpusDocument:
    """Flags duplicate paragraphs, and removes their sentences and duplicate ones. Each is a (document, position)."""
    flags = [Flag.DUPLICATE if (document.id, n) in paragraphs else "" for n in range(len(document.paragraphs))]
    positions = document.sentence_paragraphs
    kept = [(document.id, n) not in sentences and not flags[position] for n, position in enumerate(positions)]
    texts, positions = list(compress(document.sentences, kept)), list(compress(positions, kept))
    return replace(document, paragraph_flags=flags, sentences=texts, sentence_paragraphs=positions)


def _join_tasks(fragments: list[_Fragment], folders: Folders) -> Iterator[Task]:
    for _, of_language in groupby(sorted(fragments, key=attrgetter("language")), attrgetter("language")):
        first_id = 1
        for number, group in enumerate(batches(of_language, attrgetter("text_bytes"), PART_TEXT_BYTES)):
            yield partial(_join, group, folders, number, first_id)
            first_id += sum(fragment.sentences for fragment in group)


def _join(fragments: list[_Fragment], folders: Folders, number: int, first_id: int, _: Database) -> None:
    source, out = (Tables(root, fragments[0].language) for root in (folders.temp, folders.out))
    for name in ("documents", "paragraphs", "sentences"):
        table = pa.concat_tables(read_table(source.part(name, fragment.number)) for fragment in fragments)
        if name == "sentences":
            table = table.set_column(0, "id", [first_id + np.arange(len(table))])
        write_table(out.part(name, number), table)
