"""Stage 4, annotate: tokens for every sentence, and lemmas, tags and a parse where there is a UDPipe model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.corpus.annotate.earlier import PARSES, earlier_parts, earlier_tables, known_and_new
from tldcrawl.corpus.annotate.udpipe import Parser
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import TOKENS
from tldcrawl.engine.checkpoints import fingerprint
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import part_name, read_table, write_table
from tldcrawl.engine.stages import Folders, Plan
from tldcrawl.text.tokens import tokenize

_SENTENCES_AT_ONCE = 8192
_SENTENCES_PER_PARSING_TASK = 3000
_SHARE_WORTH_READING = 0.2  # of an earlier part, if its sentences need only be tokenised
_UNPARSED, _KNOWN = "unparsed.parquet", "known.parquet"


@dataclass(frozen=True)
class Annotator:
    """One language's settings for tokenising and parsing."""

    language: str
    abbreviations: frozenset[str]
    udpipe_model: Path | None = None
    model_fingerprint: str = ""

    @property
    def settings(self) -> str:
        return fingerprint(self.abbreviations, self.model_fingerprint)

    def tokens(self, sentences: pa.Array) -> list[list[str]]:
        return [tokenize(text, self.language, self.abbreviations) for text in sentences.to_pylist()]


def annotate(annotator: Annotator, tables: Tables, folders: Folders) -> Plan:
    """Returns the annotator's settings, by which the next build knows whether it may keep the annotations."""
    files, folder = tables.files("sentences"), Tables(folders.out, tables.language).folder("tokens")
    earlier = earlier_tables(tables.root, tables.language, annotator.settings)
    [parts] = yield [partial(earlier_parts, tables, earlier, 0 if annotator.udpipe_model else _SHARE_WORTH_READING)]
    if not annotator.udpipe_model:
        yield [partial(_tokenise, annotator, file, earlier, parts.get(file.name, []), folder) for file in files]
        return annotator.settings
    temp = {file: folders.temp / file.stem for file in files}
    counts = yield [partial(_sort_out, file, earlier, parts.get(file.name, []), temp[file]) for file in files]
    # Parsing a whole part takes minutes, so it is cut up, to be shared among the workers and to resume sooner.
    step = _SENTENCES_PER_PARSING_TASK
    yield [
        partial(_parse, annotator, annotator.udpipe_model, temp[file], slice(start, start + step))
        for file, count in zip(files, counts, strict=True)
        for start in range(0, count, step)
    ]
    yield [partial(_join, file, temp[file], folder / file.name) for file in files]
    return annotator.settings


def _tokenise(
    annotator: Annotator, file: Path, earlier: Tables, earlier_names: list[str], folder: Path, _: Database
) -> None:
    known, new = known_and_new(file, earlier, earlier_names)
    made = []
    for start in range(0, len(new), _SENTENCES_AT_ONCE):
        texts = new.slice(start, _SENTENCES_AT_ONCE)
        parses = [pa.nulls(len(texts), field.type) for field in list(PARSES)[2:]]
        made.append(pa.table([texts, annotator.tokens(texts), *parses], schema=PARSES))
    _write_tokens(file, [known, *made], folder / file.name)


def _sort_out(file: Path, earlier: Tables, earlier_names: list[str], temp: Path, _: Database) -> int:
    """Writes the parses that are known, and the sentences that are left. Returns the number of those."""
    known, unparsed = known_and_new(file, earlier, earlier_names)
    write_table(temp / _KNOWN, known)
    write_table(temp / _UNPARSED, pa.table({"text": unparsed}))
    return len(unparsed)


def _parse(annotator: Annotator, model: Path, temp: Path, rows: slice, _: Database) -> None:
    texts = read_table(temp / _UNPARSED)["text"][rows]
    tokens = annotator.tokens(texts)
    parses = zip(*map(Parser(model).parse, tokens), strict=True)
    write_table(temp / part_name(rows.start), pa.table([texts, tokens, *parses], schema=PARSES))


def _join(file: Path, temp: Path, path: Path, _: Database) -> None:
    _write_tokens(file, map(read_table, [temp / _KNOWN, *temp.glob("part-*.parquet")]), path)


def _write_tokens(file: Path, annotated: Iterable[pa.Table], path: Path) -> None:
    """Looks up each sentence of the file among the `PARSES`."""
    sentences, parses = read_table(file, ["id", "text"]), pa.concat_tables(annotated)
    rows = parses.take(pc.index_in(sentences["text"], parses["text"].combine_chunks()))
    write_table(path, pa.table([sentences["id"], *rows.columns[1:]], schema=TOKENS))
