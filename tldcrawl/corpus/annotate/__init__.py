"""Stage 4, annotate: tokens for every sentence, and lemmas, tags and a parse where there is a UDPipe model."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tldcrawl.corpus.annotate.udpipe import Parser
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import TOKENS
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import parquet_writer, part_name, read_table
from tldcrawl.engine.stages import Folders, Plan
from tldcrawl.text.tokens import tokenize

_SENTENCES_AT_ONCE = 8192
_SENTENCES_PER_PARSING_TASK = 3000


@dataclass(frozen=True)
class Annotator:
    """One language's settings for tokenising and parsing."""

    language: str
    abbreviations: frozenset[str]
    udpipe_model: Path | None


def annotate(annotator: Annotator, tables: Tables, folders: Folders) -> Plan:
    files, folder = tables.files("sentences"), Tables(folders.out, tables.language).folder("tokens")
    if not annotator.udpipe_model:
        yield [partial(_annotate, annotator, file, slice(None), folder / file.name) for file in files]
        return
    # Parsing a whole part takes minutes, so it is cut up, to be shared among the workers and to resume sooner.
    step = _SENTENCES_PER_PARSING_TASK
    chunks = {
        file: {n: folders.temp / file.stem / part_name(n) for n in range(0, pq.read_metadata(file).num_rows, step)}
        for file in files
    }
    yield [
        partial(_annotate, annotator, file, slice(start, start + step), path)
        for file in files
        for start, path in chunks[file].items()
    ]
    yield [partial(_join, list(chunks[file].values()), folder / file.name) for file in files]


def _annotate(annotator: Annotator, file: Path, rows: slice, path: Path, _: Database) -> None:
    parser = Parser(annotator.udpipe_model) if annotator.udpipe_model else None
    with parquet_writer(path, TOKENS) as writer:
        for batch in filter(len, read_table(file, ["id", "text"])[rows].to_batches(_SENTENCES_AT_ONCE)):
            tokens = [tokenize(text, annotator.language, annotator.abbreviations) for text in batch["text"].to_pylist()]
            if parser:
                parses = list(zip(*map(parser.parse, tokens), strict=True))
            else:
                parses = [pa.nulls(len(tokens), field.type) for field in list(TOKENS)[2:]]
            writer.write_table(pa.table([batch["id"], tokens, *parses], schema=TOKENS))


def _join(chunks: list[Path], path: Path, _: Database) -> None:
    with parquet_writer(path, TOKENS) as writer:
        for chunk in chunks:
            writer.write_table(read_table(chunk))
