"""Selects the sentences that an export may hold, and draws a random sample of them.

Each sentence is ranked by its own hash, and a sample takes the lowest. So the same command gives the same sample, and a
smaller sample lies within a larger one.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.archive.takedowns import Takedowns
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.tables import SENTENCES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import create_view, read_range, read_table, write_query, write_table
from tldcrawl.engine.stages import Folders, Plan

_RANKS = pa.schema([("id", pa.int64()), ("site", pa.string()), ("rank", pa.uint64())])
_IDS = pa.schema([("id", pa.int64())])


@dataclass(frozen=True)
class Criteria:
    """Which pages an export leaves out."""

    takedowns: Takedowns
    include_opt_outs: bool
    max_per_domain: int | None


@dataclass(frozen=True)
class Eligible:
    """How many of a language's sentences may be exported, and what was left out."""

    sentences: int
    left_out: dict[str, int]

    def left_out_text(self) -> str:
        return "; ".join(f"{what}: {count:,}" for what, count in self.left_out.items())


def find_eligible(criteria: Criteria, tables: Tables, folders: Folders) -> Plan:
    """Writes the tables `allowed`, of documents, and `ranks`, of sentences. Returns an `Eligible`."""
    out, names = Tables(folders.out, tables.language), [file.name for file in tables.files("sentences")]
    ranks = [(folders.temp if criteria.max_per_domain else out.folder("ranks")) / name for name in names]
    parts = yield [partial(_rank_sentences, criteria, tables, out, path) for path in ranks]
    sentences, left_out = sum(count for count, _ in parts), sum((Counter(counts) for _, counts in parts), Counter())
    if criteria.max_per_domain:
        [capped] = yield [partial(_cap, criteria.max_per_domain, ranks, out.part("ranks", 0))]
        sentences, left_out = capped, left_out + Counter({"sentences over --max-per-site": sentences - capped})
    return asdict(Eligible(sentences, dict(left_out)))


def _rank_sentences(
    criteria: Criteria, tables: Tables, out: Tables, path: Path, database: Database
) -> tuple[int, Counter[str]]:
    documents = read_table(tables.folder("documents") / path.name, ["id", "url", "site", "opted_out"])
    reasons = [_why_left_out(criteria, row["url"], row["opted_out"]) for row in documents.to_pylist()]
    allowed = documents.filter(pa.array([not reason for reason in reasons], pa.bool_()))
    write_table(out.folder("allowed") / path.name, allowed.select(["id"]))
    database.register("allowed", allowed)
    create_view(database, "sentences", [tables.folder("sentences") / path.name], SENTENCES)
    query = "SELECT s.id, site, hash(s.id, text) AS rank FROM sentences s JOIN allowed ON allowed.id = document"
    return write_query(path, _RANKS, database, query), Counter(filter(None, reasons))


def _why_left_out(criteria: Criteria, url: str, opted_out: bool) -> str:
    if criteria.takedowns.covers(url):
        return "forgotten pages"
    return "pages that opted out" if opted_out and not criteria.include_opt_outs else ""


def _cap(max_per_domain: int, ranks: list[Path], path: Path, database: Database) -> int:
    create_view(database, "ranks", ranks, _RANKS)
    query = f"FROM ranks QUALIFY row_number() OVER (PARTITION BY site ORDER BY rank, id) <= {max_per_domain}"
    return write_query(path, _RANKS, database, query)


def draw_sample(tables: Tables, eligible: Tables, size: int | None, folders: Folders) -> Plan:
    """Copies the documents, sentences and tokens of so many sentences, or of all the allowed documents."""
    chosen = folders.temp / "chosen.parquet" if size else None
    if chosen and size:
        yield [partial(_choose, eligible.files("ranks"), size, chosen)]
    out = Tables(folders.out, tables.language)
    yield [partial(_copy_part, tables, eligible, chosen, out, file.name) for file in tables.files("sentences")]


def _choose(ranks: list[Path], size: int, path: Path, database: Database) -> None:
    create_view(database, "ranks", ranks, _RANKS)
    write_query(path, _IDS, database, f"SELECT id FROM (FROM ranks ORDER BY rank, id LIMIT {size}) ORDER BY id")


def _copy_part(tables: Tables, eligible: Tables, chosen: Path | None, out: Tables, name: str, _: Database) -> None:
    sentences, documents = (read_table(tables.folder(table) / name) for table in ("sentences", "documents"))
    document_ids = read_table(eligible.folder("allowed") / name)["id"]
    is_kept = pc.is_in(sentences["document"], document_ids.combine_chunks())
    if chosen and len(sentences):
        span = range(sentences["id"][0].as_py(), sentences["id"][-1].as_py() + 1)
        is_kept = pc.is_in(sentences["id"], read_range([chosen], "id", span)["id"].combine_chunks())
    if chosen:
        document_ids = sentences["document"].filter(is_kept)
    documents = documents.filter(pc.is_in(documents["id"], document_ids.combine_chunks()))
    if len(documents):
        write_table(out.folder("documents") / name, documents)
        write_table(out.folder("sentences") / name, sentences.filter(is_kept))
        write_table(out.folder("tokens") / name, read_table(tables.folder("tokens") / name).filter(is_kept))
