"""Selects the sentences that an export may hold, and draws a random sample of them.

Each sentence is ranked by its own hash, and a sample takes the lowest. So the same command gives the same sample, and a
smaller sample lies within a larger one. In a balanced sample, the strata (such as genres) take turns.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tldcrawl.corpus.export import filters
from tldcrawl.corpus.export.held import KEYS, PAGE_KEY, SENTENCE_KEY
from tldcrawl.corpus.export.without import KnownText
from tldcrawl.corpus.folder import Tables
from tldcrawl.corpus.gate import GATE_COLUMNS, Gate, Use
from tldcrawl.corpus.options import Filters
from tldcrawl.corpus.tables import FOUND_TOPICS, SENTENCES
from tldcrawl.engine.database import Database
from tldcrawl.engine.parquet import create_view, read_range, read_table, write_query, write_table
from tldcrawl.engine.stages import Folders, Plan

_RANKS = pa.schema([("id", pa.int64()), ("site", pa.string()), ("stratum", pa.string()), ("rank", pa.uint64())])
ALLOWED = pa.schema([("id", pa.int64()), ("flags", pa.list_(pa.string()))])
_CHOSEN = pa.schema([("id", pa.int64()), ("stratum", pa.string())])
NOT_HELD = "text that it did not hold before a takedown"


@dataclass(frozen=True)
class Criteria:
    """Which pages an export leaves out."""

    gate: Gate
    use: Use
    max_per_domain: int | None
    filters: Filters = field(default_factory=Filters)
    balance: str = ""
    only_well_formed: bool = False  # of a corpus that has the column `fault`
    known: KnownText | None = None  # what the datasets of `--without` have
    held: Path | None = None  # the keys of all that may be taken: of pages for `Use.TRAIN`, and else of sentences


@dataclass(frozen=True)
class Eligible:
    """How many of a language's sentences may be exported, and what was left out."""

    sentences: int
    left_out: dict[str, int]
    is_outdated: bool  # a page that the build drew on for topics' keywords is withheld now
    is_reflagged: bool  # a site's newest rules have changed the flags of a page that is exported
    words: int  # in the sentences of the allowed pages

    def left_out_text(self) -> str:
        return "; ".join(f"{what}: {count:,}" for what, count in self.left_out.items())


def find_eligible(criteria: Criteria, tables: Tables, folders: Folders) -> Plan:
    """Writes the tables `allowed`, of documents, and `ranks`, of sentences. Returns an `Eligible`."""
    out, names = Tables(folders.out, tables.language), [file.name for file in tables.files("sentences")]
    limit, reason = None, ""
    if criteria.held and criteria.use != Use.TRAIN:
        limit, reason = partial(_keep_held, criteria.held, tables), NOT_HELD
    elif criteria.max_per_domain:
        limit, reason = partial(_cap, criteria.max_per_domain), "sentences over --max-per-site"
    ranks = [(folders.temp if limit else out.folder("ranks")) / name for name in names]
    parts = yield [partial(_rank_sentences, criteria, tables, out, path) for path in ranks]
    sentences, left_out = sum(part[0] for part in parts), sum((Counter(part[1]) for part in parts), Counter())
    if limit:
        [kept] = yield [partial(limit, ranks, out.part("ranks", 0))]
        sentences, left_out = kept, left_out + Counter({reason: sentences - kept})
    is_outdated, is_reflagged, words = (sum(part[n] for part in parts) for n in (2, 3, 4))
    return asdict(Eligible(sentences, dict(left_out), bool(is_outdated), bool(is_reflagged), words))


def _rank_sentences(
    criteria: Criteria, tables: Tables, out: Tables, path: Path, database: Database
) -> tuple[int, Counter[str], bool, bool, int]:
    """Returns the fields of `Eligible` for one file."""
    documents, gate = tables.read_documents(path.name, ["id", "site", *GATE_COLUMNS, *filters.COLUMNS]), criteria.gate
    rows = documents.to_pylist()
    reasons = [_why_left_out(criteria, row) for row in rows]
    withheld = (row for row, reason in zip(rows, reasons, strict=True) if reason)
    is_outdated = any(gate.refusal(row, Use.VIEW) and not Gate().refusal(row, Use.PUBLISH) for row in withheld)
    if known := criteria.known:
        had = set(known.ids(tables.language, "documents", documents["id"])["id"].to_pylist())
        reason_had = f"pages that {known.names} has"
        reasons = [reason or reason_had * (row["id"] in had) for row, reason in zip(rows, reasons, strict=True)]
    if criteria.held and criteria.use == Use.TRAIN:
        held = _held_pages(criteria.held, documents, database)
        reasons = [reason or NOT_HELD * (row["id"] not in held) for row, reason in zip(rows, reasons, strict=True)]
    kept = [row for row, reason in zip(rows, reasons, strict=True) if not reason]
    flags = [row["flags"] if (now := gate.flags(row)) == set(row["flags"]) else sorted(map(str, now)) for row in kept]
    allowed = documents.filter(pa.array([not reason for reason in reasons], pa.bool_()))
    write_table(out.folder("allowed") / path.name, pa.table([allowed["id"], flags], schema=ALLOWED))
    database.register("allowed", allowed)
    create_view(database, "sentences", [tables.folder("sentences") / path.name], SENTENCES)
    joined = "sentences s JOIN allowed ON allowed.id = document"
    [(words,)] = database.execute(f"SELECT coalesce(sum(len(string_split(text, ' '))), 0) FROM {joined}").fetchall()
    query = f"""
        SELECT s.id, site, {_column(criteria.balance) or "''"} AS stratum, hash(s.id, text) AS rank
        FROM {joined} WHERE true
    """
    left_out, unwanted = Counter(filter(None, reasons)), {}
    if criteria.only_well_formed:
        unwanted["sentences that fail Leipzig's rules"] = "fault NOT NULL"
    if known:
        ids = read_table(tables.folder("sentences") / path.name, ["id"])["id"]
        database.register("known", known.ids(tables.language, "sentences", ids))
        unwanted[f"further sentences that {known.names} has"] = "s.id IN (FROM known)"
    for reason, condition in unwanted.items():
        [(left_out[reason],)] = database.execute(f"SELECT count(*) FROM ({query} AND {condition})").fetchall()
        query += f" AND NOT ({condition})"
    is_reflagged = flags != [row["flags"] for row in kept]
    return write_query(path, _RANKS, database, query), left_out, is_outdated, is_reflagged, words


def _column(balance: str) -> str:
    return balance.replace("-", "_")


def _why_left_out(criteria: Criteria, page: dict[str, Any]) -> str:
    if refusal := criteria.gate.refusal(page, criteria.use):
        return str(refusal)
    if reason := filters.why_filtered(criteria.filters, page):
        return reason
    is_in_no_stratum = criteria.balance and not page[_column(criteria.balance)]
    return f"pages with no {criteria.balance.replace('-', ' ')}" if is_in_no_stratum else ""


def _cap(max_per_domain: int, ranks: list[Path], path: Path, database: Database) -> int:
    create_view(database, "ranks", ranks, _RANKS)
    query = f"FROM ranks QUALIFY row_number() OVER (PARTITION BY site ORDER BY rank, id) <= {max_per_domain}"
    return write_query(path, _RANKS, database, query)


def _held_pages(keys: Path, documents: pa.Table, database: Database) -> set[int]:
    create_view(database, "held", [keys], KEYS)
    database.register("pages", documents)
    return {id for (id,) in database.execute(f"SELECT id FROM pages SEMI JOIN held ON key = {PAGE_KEY}").fetchall()}


def _keep_held(keys: Path, tables: Tables, ranks: list[Path], path: Path, database: Database) -> int:
    """A sentence that recurs is taken as often as it was held."""
    create_view(database, "held", [keys], KEYS)
    create_view(database, "ranks", ranks, _RANKS)
    tables.create_views(database, "sentences")
    query = f"""
        FROM ranks JOIN (SELECT id, {SENTENCE_KEY} AS key FROM sentences) USING (id)
        JOIN (SELECT key, count(*) AS copies FROM held GROUP BY key) USING (key)
        QUALIFY row_number() OVER (PARTITION BY key ORDER BY rank, id) <= copies
    """
    return write_query(path, _RANKS, database, query)


def draw_sample(
    tables: Tables, eligible: Tables, size: int | None, folders: Folders, balanced: bool = False, keywords: bool = True
) -> Plan:
    """Copies the documents, sentences and tokens of so many sentences, or of all the allowed documents.

    Returns how many sentences each stratum gave, the largest first. Without `keywords`, a found topic is only its
    number.
    """
    chosen, strata = folders.temp / "chosen.parquet" if size else None, []
    if chosen and size:
        [strata] = yield [partial(_choose, eligible.files("ranks"), size, balanced, chosen)]
    out = Tables(folders.out, tables.language)
    yield [
        partial(_copy_part, tables, eligible, chosen, out, keywords, file.name) for file in tables.files("sentences")
    ]
    return strata


def _choose(ranks: list[Path], size: int, balanced: bool, path: Path, database: Database) -> list[tuple[str, int]]:
    create_view(database, "ranks", ranks, _RANKS)
    turn = "row_number() OVER (PARTITION BY stratum ORDER BY rank, id), " if balanced else ""
    write_query(path, _CHOSEN, database, f"FROM (FROM ranks ORDER BY {turn} rank, id LIMIT {size}) ORDER BY id")
    create_view(database, "chosen", [path], _CHOSEN)
    return database.execute("SELECT stratum, count(*) FROM chosen GROUP BY 1 ORDER BY 2 DESC, 1").fetchall()


def _copy_part(
    tables: Tables, eligible: Tables, chosen: Path | None, out: Tables, keywords: bool, name: str, _: Database
) -> None:
    sentences, documents = read_table(tables.folder("sentences") / name), tables.read_documents(name)
    allowed = read_table(eligible.folder("allowed") / name)
    document_ids = allowed["id"]
    documents = documents.filter(pc.is_in(documents["id"], document_ids.combine_chunks()))
    documents = documents.set_column(documents.column_names.index("flags"), "flags", allowed["flags"])
    if not keywords:
        numbers = pc.replace_substring_regex(documents["found_topic"], ":.*", "")
        documents = documents.drop_columns("found_topic").append_column("found_topic", numbers)
    is_kept = pc.is_in(sentences["document"], document_ids.combine_chunks())
    if chosen and len(sentences):
        span = range(sentences["id"][0].as_py(), sentences["id"][-1].as_py() + 1)
        is_kept = pc.is_in(sentences["id"], read_range([chosen], "id", span)["id"].combine_chunks())
    if chosen:
        document_ids = sentences["document"].filter(is_kept)
    documents = documents.filter(pc.is_in(documents["id"], document_ids.combine_chunks()))
    if len(documents):
        write_table(out.folder("documents") / name, documents.drop_columns("found_topic"))
        write_table(out.folder("found_topics") / name, documents.select(FOUND_TOPICS.names))
        write_table(out.folder("sentences") / name, sentences.filter(is_kept))
        write_table(out.folder("tokens") / name, read_table(tables.folder("tokens") / name).filter(is_kept))
