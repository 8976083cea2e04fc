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
from operator import attrgetter, not_
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.batches import batches
from tldcrawl.corpus.convert import Shard
from tldcrawl.corpus.convert.readers import LanguageModel
from tldcrawl.corpus.convert.routing import ROUTED
from tldcrawl.corpus.dedup import DedupKey, Deduplicator, text_key
from tldcrawl.corpus.document import CorpusDocument, write_part
from tldcrawl.corpus.drops import DROPPED_FOLDER, Drops
from tldcrawl.corpus.extract.sentences import with_sentences
from tldcrawl.corpus.filter import NO_LANGUAGE, decisions_file, judged_folder
from tldcrawl.corpus.folder import PART_TEXT_BYTES, Counts, Tables
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.corpus.tables import CONVERTED, FILTERED
from tldcrawl.corpus.unknown.groups import UNKNOWN, UNKNOWN_FOLDER
from tldcrawl.corpus.unknown.judgement import POSSIBLY_ANOTHER, failed_in, host_of
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import part_name, read_rows, read_table, table_of, write_rows, write_table
from tldcrawl.engine.stages import Folders, Plan, Task
from tldcrawl.records import OPT_OUTS, Flag
from tldcrawl.text.language.prose import is_prose

FILTERED_FOLDER = "filtered"

_MEAN_SENTENCE_BYTES = 100
_CHARACTERS_AT_ONCE = 1_000_000
_FOUNDING_SENTENCES = 3  # of running text, for a language that no page is written in
_SPLIT = pa.schema(
    [
        *CONVERTED,
        ("id", pa.int64()),
        ("copies", pa.int64()),
        ("sentences", pa.list_(pa.string())),
        ("sentence_paragraphs", pa.list_(pa.int32())),
        ("sentence_faults", pa.list_(pa.string())),
    ]
)


@dataclass(frozen=True)
class Extractor:
    """What splitting a shard's documents needs."""

    corpus_folder: Path
    model: LanguageModel
    options: BuildOptions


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
    split = yield [partial(_split_shard, extractor, shard, passes, folders) for shard in shards]
    yield [task for dedup in passes.values() for task in dedup.reduce_tasks()]
    for dedup in passes.values():
        dedup.remove_keys()
    founding = sum((Counter(sentences) for _, sentences in split), Counter[str]())
    founded = [code for code in founding if founding[code] >= _FOUNDING_SENTENCES or extractor.options.languages]
    write = partial(_write_fragments, extractor.corpus_folder, frozenset(founded), passes, folders)
    written = yield [partial(write, shard) for shard in shards]
    shutil.rmtree(folders.temp / "split", ignore_errors=True)
    yield list(_join_tasks([_Fragment(**row) for rows, _ in written for row in rows], folders))
    return [*(counts for counts, _ in split), *(counts for _, counts in written)]


def _split_file(folders: Folders, shard: Shard, kind: str) -> Path:
    return folders.temp / "split" / kind / part_name(shard.number)


def _split_shard(
    extractor: Extractor, shard: Shard, passes: dict[str, Deduplicator], folders: Folders, _: Database
) -> tuple[Counts, Counter[str]]:
    """Returns the drops by reason, and each language's sentences that count towards founding its corpus."""
    identifier, drops, founding = extractor.model.load(), Drops(), Counter[str]()
    failed = failed_in(judged_folder(extractor.corpus_folder), shard.ids)
    by_language, unknown = defaultdict(list), []
    for document, reason in _filtered(extractor.corpus_folder, shard):
        if document.id in failed:
            drops.add_document(POSSIBLY_ANOTHER, document)
            place = (document.id, document.url, host_of(document.url))
            unknown.append((*place, document.language, document.opted_out, Flag.ADULT in document.flags, document.text))
        elif reason:
            drops.add_document(reason, document)
        else:
            by_language[document.language].append(document)
    documents: list[CorpusDocument] = []
    while by_language:
        for batch in batches(by_language.popitem()[1], _characters, _CHARACTERS_AT_ONCE):
            documents += with_sentences(batch, identifier, extractor.options, drops)
    documents.sort(key=attrgetter("id"))
    for one in documents:
        if founding[one.language] < _FOUNDING_SENTENCES:
            weight = 1 if ROUTED in one.flags else _FOUNDING_SENTENCES
            founding[one.language] += weight * sum(map(is_prose, one.sentences))
    passes["paragraphs"].send(shard.number, [key for one in documents for key in _keys(one, one.paragraphs)])
    passes["sentences"].send(
        shard.number, [key for one in documents for key in _keys(one, one.sentences, one.sentence_faults)]
    )
    write_rows(_split_file(folders, shard, "documents"), _SPLIT, list(map(vars, documents)))
    write_table(_split_file(folders, shard, "drops"), drops.table().sort_by("document"))
    if unknown:
        write_table(folders.out / UNKNOWN_FOLDER / part_name(shard.number), table_of(UNKNOWN, unknown))
    return drops.counts, founding


def _characters(document: CorpusDocument) -> int:
    return sum(map(len, document.paragraphs))


def _filtered(corpus_folder: Path, shard: Shard) -> Iterator[tuple[CorpusDocument, str | None]]:
    """The documents that stage 2 kept, with only their kept paragraphs, and those of no known language."""
    for whole, decision in zip(shard.documents(), read_rows(decisions_file(corpus_folder, shard)), strict=True):
        if decision["reason"] == NO_LANGUAGE:
            yield whole, NO_LANGUAGE
        elif paragraphs := [whole.paragraphs[position] for position in decision["kept_paragraphs"]]:
            decided = {name: decision[name] for name in ("copies", "priority")}
            yield replace(whole, paragraphs=paragraphs, paragraph_flags=[""] * len(paragraphs), **decided), None


def _keys(document: CorpusDocument, texts: Sequence[str], faults: Sequence[str | None] | None = None) -> list[DedupKey]:
    return [
        DedupKey(text_key(document.language, text), document.priority, document.id, position)
        for position, text in enumerate(texts)
        if not (faults and faults[position])
    ]


def _write_fragments(
    corpus_folder: Path,
    founded: frozenset[str],
    passes: dict[str, Deduplicator],
    folders: Folders,
    shard: Shard,
    _: Database,
) -> tuple[list[_Fragment], Counts]:
    duplicates = {
        kind: {(one.document, one.position) for one in dedup.duplicates_in(shard.ids)} for kind, dedup in passes.items()
    }
    by_language, drops = defaultdict(list), Drops()
    counts = drops.counts
    for row in read_rows(_split_file(folders, shard, "documents")):
        document = CorpusDocument(**row)
        if document.language not in founded:
            drops.add_document("too little running text for a corpus", document)
        elif all((document := _without(document, drops, **duplicates)).paragraph_flags):
            drops.add_document("only repeated paragraphs", document)
        else:
            by_language[document.language].append(document)
            counts["opt_outs"].update(flag for flag in document.flags if flag in OPT_OUTS)
            counts["language_documents"][document.language] += 1
            counts["language_sentences"][document.language] += len(document.sentences)
    dropped = pa.concat_tables([read_table(_split_file(folders, shard, "drops")), drops.table()])
    _write_drops(dropped, read_table(decisions_file(corpus_folder, shard)), folders.out, shard)
    fragments = []
    for language, documents in by_language.items():
        for group in batches(documents, CorpusDocument.text_bytes, PART_TEXT_BYTES):
            write_part(Tables(folders.temp, language), group[0].id, group)
            sizes = sum(len(one.sentences) for one in group), sum(map(CorpusDocument.text_bytes, group))
            fragments.append(_Fragment(language, group[0].id, *sizes))
    return fragments, counts


def _write_drops(dropped: pa.Table, decisions: pa.Table, out: Path, shard: Shard) -> None:
    """Writes the shard's parts of `dropped/`, and of `filtered/`: stage 2's decisions with this stage's reasons."""
    write_table(out / DROPPED_FOLDER / f"sentences-{part_name(shard.number)}", dropped)
    documents = dropped.filter(pc.equal(dropped["kind"], "documents"))
    reasons = documents["reason"].take(pc.index_in(decisions["document"], documents["document"].combine_chunks()))
    columns = dict(zip(decisions.column_names, decisions.columns, strict=True))
    columns["reason"] = pc.coalesce(reasons, decisions["reason"])
    write_table(out / FILTERED_FOLDER / part_name(shard.number), pa.table(columns, schema=FILTERED))


def _without(
    document: CorpusDocument, drops: Drops, paragraphs: set[tuple[int, int]], sentences: set[tuple[int, int]]
) -> CorpusDocument:
    """Flags duplicate paragraphs, and removes their sentences and duplicate ones. Each is a (document, position).

    Under `--sentences all`, a duplicate sentence stays in its place, with that as its fault.
    """
    flags = [Flag.DUPLICATE if (document.id, n) in paragraphs else "" for n in range(len(document.paragraphs))]
    for text in compress(document.paragraphs, flags):
        drops.add("paragraphs", "differed only in foreign text", document, text)
    positions, faults = document.sentence_paragraphs, document.sentence_faults
    is_repeated = [(document.id, n) in sentences for n in range(len(positions))]
    kept = [not flags[at] and (faults is not None or not is_repeated[n]) for n, at in enumerate(positions)]
    for text in compress(document.sentences, map(not_, kept)):
        drops.add("sentences", "duplicate", document, text)
    if faults is not None:
        faults = list(compress(("duplicate" if is_repeated[n] else fault for n, fault in enumerate(faults)), kept))
    texts, positions = list(compress(document.sentences, kept)), list(compress(positions, kept))
    return replace(
        document, paragraph_flags=flags, sentences=texts, sentence_paragraphs=positions, sentence_faults=faults
    )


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
