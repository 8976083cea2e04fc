"""What an export holds, read back from its files.

A takedown writes an export again from just that, so a sample is not drawn anew and nothing that a later build added
comes in.
"""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pyarrow as pa

from tldcrawl.batches import chunks
from tldcrawl.corpus.export.contents import opened, own_files, own_name
from tldcrawl.corpus.export.notes import Export
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import ROW_GROUP_ROWS, parquet_writer, query_tables, read_rows

KEYS = pa.schema([("key", pa.uint64())])
SENTENCE_KEY = r"hash(regexp_replace(replace(text, ' ', ''), '[^\pL\pM\pN]+', '', 'g'))"
"""SQL for the key of a sentence's `text`. It is of the letters and digits, which no format changes."""
PAGE_KEY = "hash(url)"
_STRUCTURE = re.compile("<[a-z/]")


def _vertical_sentences(lines: Iterable[str]) -> Iterator[str]:
    tokens: list[str] = []
    for line in lines:
        if line == "</s>\n":
            yield "".join(tokens)
            tokens = []
        elif not _STRUCTURE.match(line):
            tokens.append(line.partition("\t")[0])


_SENTENCES: dict[str, tuple[str, Callable[[Iterable[str]], Iterable[str]]]] = {  # each format's file, and its reader
    "leipzig": ("-sentences.txt", lambda lines: (line.partition("\t")[2] for line in lines)),
    "csv": ("-sentences.csv", lambda lines: (row["sentence"] for row in csv.DictReader(lines))),
    "vertical": (".vert", _vertical_sentences),
    "conllu": (".conllu", lambda lines: (line.partition("=")[2] for line in lines if line.startswith("# text ="))),
    "text": (".txt", iter),
}
_TOPICS = {  # each format's file, and a found topic's keywords in a line of it
    "leipzig": ("-documents.txt", r"\t\d+: ([^\t]+)\t"),
    "csv": ("-documents.csv", r",\d+: ([^,]+),[\d.e-]*,(?:true|false)\b"),
    "vertical": (".vert", r'^<doc .* found_topic="\d+: ([^"]+)'),
    "conllu": (".conllu", r"^# found_topic = \d+: (.+)"),
}


def write_keys(export: Export, path: Path, database: Database) -> None:
    """The key of each of its sentences, or of each page of a Hugging Face dataset."""
    if export.options.format == "huggingface":
        column, key, values = "url", PAGE_KEY, _column(export, "url")
    else:
        ending, sentences = _SENTENCES[export.options.format]
        column, key, values = "text", SENTENCE_KEY, sentences(_lines(export, ending))
    with parquet_writer(path, KEYS) as writer:
        for chunk in chunks(values, ROW_GROUP_ROWS):
            database.register("chunk", pa.table({column: chunk}))
            for table in query_tables(database, f"SELECT {key} AS key FROM chunk", KEYS):
                writer.write_table(table)


def keywords_in(export: Export) -> set[str]:
    """Those of its documents' found topics. Plain text has none."""
    if export.options.format == "huggingface":
        return {word for topic in set(_column(export, "found_topic")) for word in topic.split()[1:]}
    if export.options.format not in _TOPICS:
        return set()
    ending, pattern = _TOPICS[export.options.format]
    topics = map(re.compile(pattern).search, _lines(export, ending))
    return {word for topic in topics if topic for word in topic[1].split()}


def _column(export: Export, name: str) -> Iterable[str]:
    rows = (row for path in own_files(export.folder, "huggingface") for row in read_rows(path, [name]))
    return (row.get(name) or "" for row in rows)


def _lines(export: Export, ending: str) -> Iterator[str]:
    """Of one of its files, in its folder or else in its tar file."""
    for path in own_files(export.folder, export.options.format) or [export.tar_file]:
        for name, file in opened(path):
            if name.endswith(ending) and own_name(name, export.options.format):
                yield from io.TextIOWrapper(file, "utf-8", "replace", newline="\n")
