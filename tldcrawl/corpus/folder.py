"""The layout of a corpus folder, and reading it."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import xxhash

from tldcrawl.corpus.gate import GATE_COLUMNS, Gate
from tldcrawl.corpus.site_rules import NewestRules, read_site_rules
from tldcrawl.corpus.tables import DOCUMENTS, EMPTY_FIELDS, TABLES
from tldcrawl.durable import read_versioned, write_json
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import create_view, part_name, read_rows, read_table
from tldcrawl.errors import UserError
from tldcrawl.folder.manifest import CORPUS_MANIFEST_FILE, is_corpus_folder
from tldcrawl.folder.takedowns import TAKEDOWNS_FILE, page_key, read_takedowns

FORMAT_VERSION = 2
MANIFEST_FILE, REPORT_FILE = CORPUS_MANIFEST_FILE, "report.html"
PART_TEXT_BYTES = 6_000_000
"""The text in one file of sentences: about a million words, which one task annotates or counts."""
Counts = dict[str, Counter[str]]
"""What a build read, kept and dropped: by kind, such as `sentences`, and then by reason or name."""


@dataclass(frozen=True)
class Tables:
    """The tables of one language under one root: a corpus folder, a stage's results, or an export's sample."""

    root: Path
    language: str

    def folder(self, table: str) -> Path:
        return self.root / "languages" / self.language / table

    def part(self, table: str, number: int) -> Path:
        return self.folder(table) / part_name(number)

    def files(self, table: str) -> list[Path]:
        """Empty if the table was not built."""
        return sorted(self.folder(table).glob("part-*.parquet"))

    def create_views(self, database: Database, *tables: str) -> None:
        """A DuckDB view for each table, under its name. A table that was not built is empty."""
        for table in tables:
            files = self.files(table)
            if table not in ("documents", "sentences") or not files or "first_seen" in pq.read_schema(files[0]).names:
                create_view(database, table, files, TABLES[table])
                continue
            create_view(database, f"stored_{table}", files, TABLES[table])
            if table == "documents":
                database.from_arrow(pa.concat_tables(map(_added_fields, files))).create_view("added_fields")
                query = "FROM stored_documents JOIN added_fields USING (id)"
            else:
                create_view(database, "dated", self.files("documents"), DOCUMENTS)
                query = "SELECT s.*, date[:10] AS first_seen FROM stored_sentences s JOIN dated ON dated.id = document"
            database.execute(f"CREATE OR REPLACE VIEW {table} AS {query}")

    def read_documents(self, name: str, columns: Sequence[str] = (*DOCUMENTS.names, "found_topic")) -> pa.Table:
        """The file of `documents` that has this name, with each one's `found_topic`."""
        path, topics = self.folder("documents") / name, self.folder("found_topics") / name
        stored = read_table(path, columns)
        added = _added_fields(path) if {*columns} - {*stored.column_names, "found_topic"} else stored
        found = read_table(topics)["found_topic"] if topics.exists() else pa.array([""] * len(stored), pa.string())
        tables = {column: stored if column in stored.column_names else added for column in columns}
        return pa.table({column: found if column == "found_topic" else tables[column][column] for column in columns})

    def read_sentences(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        """The file of `sentences` that has this name. Those of an earlier release are dated as their documents."""
        path = self.folder("sentences") / name
        stored = read_table(path, columns)
        if "first_seen" in stored.column_names or (columns and "first_seen" not in columns):
            return stored
        documents = self.read_documents(name, ["id", "first_seen"])
        places = pc.index_in(read_table(path, ["document"])["document"], documents["id"].combine_chunks())
        dated = stored.append_column("first_seen", documents["first_seen"].take(places))
        return dated.select(columns) if columns else dated


def stable_id(url: str, language: str, number: int = 0) -> str:
    """A document's id in every build. `number` tells apart the documents of one text file."""
    address = page_key(url) if url.startswith(("http://", "https://")) else f"{url}\n{number}"
    return xxhash.xxh3_128_hexdigest(f"{address}\n{language}".encode())[:20]


def _added_fields(documents: Path) -> pa.Table:
    """The ids in a file of `documents` from an earlier release, with the columns that it lacks."""
    language, stored = documents.parent.parent.name, pq.read_schema(documents).names
    rows = [
        EMPTY_FIELDS
        | {"id": row["id"], "stable_id": stable_id(row["url"], language, row["id"]), "first_seen": row["date"][:10]}
        for row in read_rows(documents, ["id", "url", "date"])
    ]
    return pa.Table.from_pylist(rows, pa.schema(one for one in DOCUMENTS if one.name == "id" or one.name not in stored))


@dataclass(frozen=True)
class Language:
    """The size of one language's corpus."""

    documents: int
    sentences: int
    tokens: int
    types: int
    parsed: bool  # has lemmas, tags and dependencies


@dataclass(frozen=True)
class Corpus:
    """A finished corpus, as its manifest describes it."""

    folder: Path
    key: str  # changes whenever the content does
    languages: Mapping[str, Language]  # by code, largest first
    crawl_folders: tuple[Path, ...]  # those that it was built from, wherever they may be now
    as_is: bool
    all_counts: bool  # or else only those of a Leipzig package
    min_frequency: int  # of n-grams and subtrees
    all_sentences: bool = False  # if so, `sentences` has the column `fault`
    masked: bool = True
    include_spam: bool = False
    version: int = 1  # of the format. Under 1, repeated and foreign text was cut out of documents

    @property
    def report(self) -> Path:
        return self.folder / REPORT_FILE

    def tables(self, language: str) -> Tables:
        if language not in self.languages:
            raise UserError(f"{self.folder} has no text in {language}. It has: {', '.join(self.languages)}.")
        return Tables(self.folder, language)

    def gate(self, **waived: bool) -> Gate:
        """The gate as of now, which knows what its crawls have forgotten and fetched since the build."""
        rules = (built := read_site_rules(self.folder)).with_crawls(self.crawl_folders)
        news = NewestRules() if rules == built else rules  # the flags in the tables have what the build knew
        return Gate(read_takedowns(self.folder, *self.crawl_folders), news, **waived)


def stored_pages(folder: Path) -> Iterator[dict[str, Any]]:
    """What the gate reads of every document that a corpus holds any text of, kept or dropped. Some come twice."""
    for pattern in ("converted/*/part-*.parquet", "languages/*/documents/part-*.parquet"):
        for path in folder.glob(pattern):
            yield from read_rows(path, GATE_COLUMNS)


def index_homes(folder: Path) -> tuple[Path, Path]:
    """Where the viewer keeps a corpus's indexes: inside it or, if it cannot write there, in the user's cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return folder / ".viewer", cache / "tldcrawl" / "viewer" / folder.relative_to("/")


def remove_indexes(folder: Path, but_of_key: str = "") -> None:
    """They hold every sentence. The viewer builds the one that it needs."""
    for index in [index for home in index_homes(folder) for index in home.glob("v[0-9]*-*")]:
        if index.name.partition("-")[2] != but_of_key:
            shutil.rmtree(index)


def crawl_folders_of(folder: Path, manifest: Mapping[str, Any]) -> tuple[Path, ...]:
    """Each is noted twice: it may stay where it was, or move together with the corpus."""
    places = (place for crawl in manifest.get("crawl_folders", ()) for place in crawl.values())
    return tuple(dict.fromkeys((folder / place).resolve() for place in places))


def open_corpus(folder: Path) -> Corpus:
    if not is_corpus_folder(folder):
        raise UserError(f"{folder} is not a corpus: it has no {MANIFEST_FILE}. Make one with `tldcrawl corpus build`.")
    folder = folder.resolve()
    row = read_versioned(folder / MANIFEST_FILE, FORMAT_VERSION)
    if row.get("forgetting"):
        raise UserError(f"a `forget` in {folder} has not finished. Let it end, or run the same command again.")
    if not row.get("complete"):
        raise UserError(f"the build of {folder} has not finished. Let it end, or run the same `corpus build` again.")
    try:
        languages = {code: Language(**counts) for code, counts in row["languages"].items()}
        options = (row[name] for name in ("as_is", "all_counts", "min_frequency"))
        later = {name: row[name] for name in ("all_sentences", "masked", "include_spam", "version") if name in row}
        return Corpus(folder, row["key"], languages, crawl_folders_of(folder, row), *options, **later)
    except (KeyError, TypeError, AttributeError):
        raise UserError(f"{folder / MANIFEST_FILE} is damaged. Run `tldcrawl corpus build` again.") from None


def claim_folder(folder: Path, manifest_file: str, version: int, command: str) -> Path:
    """Checks that an output folder is empty or has the command's manifest, since the command removes files from it."""
    if (manifest := folder / manifest_file).is_file():
        read_versioned(manifest, version)
        return folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new or empty folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    if any(path.name != TAKEDOWNS_FILE and not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} has files that `{command}` did not write. Name a new or empty folder with --out.")
    write_json(manifest, {"version": version, "complete": False})
    return folder.resolve()


@contextmanager
def locked(folder: Path, writing: bool) -> Iterator[None]:
    """Locks a folder for one build, or for any number of exports."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if writing else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"another build or export is using {folder}. Wait for it to end.") from None
        yield
    finally:
        os.close(descriptor)
