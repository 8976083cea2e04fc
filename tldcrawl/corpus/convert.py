"""Stage 1: crawl folders and archives as Parquet.

Each piece of input goes to a folder that is named by a hash of its content. So a changed piece is never taken for done,
and when a crawl has grown, only its new files are converted. Personal data is masked and forgotten pages are
dropped here, ahead of the other stages, so that no file of the corpus holds them.
"""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import orjson

from tldcrawl import urls
from tldcrawl.archive.folder import all_files
from tldcrawl.archive.takedowns import Takedowns
from tldcrawl.corpus.inputs import Inputs, name_of
from tldcrawl.corpus.pieces import ArchiveSlice, CrawlFile, LanguageModel, Piece, Row
from tldcrawl.corpus.tables import CONVERTED
from tldcrawl.durable import write_json
from tldcrawl.engine.parquet import part_name, read_rows, write_rows
from tldcrawl.engine.shards import batches
from tldcrawl.engine.stages import Job, fingerprint
from tldcrawl.errors import UserError
from tldcrawl.ingest import survey
from tldcrawl.records import Flag

CONVERTED_FOLDER = "converted"
SHARD_CHARACTERS = 12_000_000

_SUMMARY = "summary.json"
_ROW_CHARACTERS = 1000  # what a document costs beside its text, mostly in MinHash bands
_WARNINGS_SHOWN = 20


@dataclass(frozen=True)
class Shard:
    """A run of converted documents: one task's share in stages 2 and 3."""

    number: int
    files: tuple[Path, ...]
    documents: range  # their ids
    paragraphs: int
    no_training_hosts: frozenset[str]  # one archive may hold the robots.txt for the pages of another

    def rows(self) -> Iterator[Row]:
        rows = (row for file in self.files for row in read_rows(file, batch_rows=256))
        for number, row in zip(self.documents, rows, strict=True):
            row["id"] = number
            if self.no_training_hosts and urls.host(row["url"]) in self.no_training_hosts:
                row["flags"] = sorted({*row["flags"], Flag.NO_AI_TRAINING.value})
            yield row


@dataclass(frozen=True)
class Converted:
    folder: Path
    pieces: list[str]
    shards: list[Shard]
    counts: list[dict[str, dict[str, int]]]

    def remove_others(self) -> None:
        """What is left of inputs that have changed or gone, and of killed tasks."""
        for name in {path.name for path in self.folder.iterdir()}.difference(self.pieces):
            shutil.rmtree(self.folder / name, ignore_errors=True)


def convert(job: Job, inputs: Inputs, model: LanguageModel, takedowns: Takedowns) -> Converted:
    surveys = dict(zip(inputs.archives, job.executor.map(survey, inputs.archives, "surveying archives"), strict=True))
    _show([f"{path}: {warning}. The whole records are read" for path in surveys for warning in surveys[path].warnings])
    pieces: list[Piece] = [
        CrawlFile(name_of(crawl), path, part == "log")
        for crawl in inputs.crawls
        for part in ("text", "log")
        for path in all_files(crawl, part)
    ]
    pieces += [ArchiveSlice(piece, found.digest, model) for found in surveys.values() for piece in found.slices]
    folder = job.folder / CONVERTED_FOLDER
    folder.mkdir(exist_ok=True)
    summaries = job.executor.map(partial(_convert, folder, takedowns), pieces, "converting")
    if not any(summary["parts"] for summary in summaries):
        skipped = sum(
            (Counter(row["counts"][kind]) for row in summaries for kind in ("records", "documents")), Counter()
        )
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.most_common(5))
        raise UserError(
            f"there is no page in {', '.join(inputs.names[:5])}{f' (skipped {reasons})' if reasons else ''}. "
            "Name a crawl that has fetched some, or an archive with HTML responses or text."
        )
    hosts = frozenset(host for found in surveys.values() for host in found.no_training_hosts)
    keys, counts = [summary["key"] for summary in summaries], [summary["counts"] for summary in summaries]
    return Converted(folder, keys, list(_shards(folder, summaries, hosts)), counts)


def _show(warnings: list[str]) -> None:
    for warning in warnings[:_WARNINGS_SHOWN]:
        print(f"warning: {warning}.", file=sys.stderr)
    if (more := len(warnings) - _WARNINGS_SHOWN) > 0:
        print(f"warning: {more:,} more damaged places.", file=sys.stderr)


def _shards(folder: Path, summaries: Iterable[Row], hosts: frozenset[str]) -> Iterator[Shard]:
    parts = (part | {"path": folder / row["key"] / part["name"]} for row in summaries for part in row["parts"])
    first = 1
    for number, group in enumerate(batches(parts, lambda part: part["characters"], SHARD_CHARACTERS)):
        documents, paragraphs = (sum(part[what] for part in group) for what in ("documents", "paragraphs"))
        yield Shard(number, tuple(part["path"] for part in group), range(first, first + documents), paragraphs, hosts)
        first += documents


def _convert(folder: Path, takedowns: Takedowns, piece: Piece) -> Row:
    done = folder / piece.key()
    if summary := _usable_summary(done, takedowns):
        return summary
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        draft = Path(temporary, done.name)
        summary = _write_piece(piece, takedowns, draft)
        if not _usable_summary(done, takedowns):  # two inputs may be the same
            with suppress(OSError):
                done.rename(Path(temporary, "old"))
            with suppress(OSError):
                draft.rename(done)
    return summary


def _write_piece(piece: Piece, takedowns: Takedowns, folder: Path) -> Row:
    read, skipped, dropped, parts = Counter[str](), Counter[str](), Counter[str](), []

    def rows() -> Iterator[Row]:
        for row in piece.rows(read, skipped):
            if takedowns.covers(row["url"]):
                dropped["forgotten"] += 1
            else:
                yield row

    folder.mkdir()
    for number, batch in enumerate(batches(rows(), _characters, SHARD_CHARACTERS)):
        write_rows(path := folder / part_name(number), CONVERTED, batch)
        sizes = {"characters": sum(map(_characters, batch)), "paragraphs": sum(len(r["paragraphs"]) for r in batch)}
        parts.append({"name": path.name, "bytes": path.stat().st_size, "documents": len(batch), **sizes})
    summary = {
        "key": folder.name,
        "forgotten": fingerprint(takedowns) if dropped else "",
        "parts": parts,
        "counts": {"read": read, "records": skipped, "documents": dropped},
    }
    write_json(folder / _SUMMARY, summary)
    return summary


def _usable_summary(folder: Path, takedowns: Takedowns) -> Row | None:
    """None unless the piece is whole, and lacks just the pages that are forgotten now."""
    with suppress(OSError, orjson.JSONDecodeError):
        summary: Row = orjson.loads((folder / _SUMMARY).read_bytes())
        sizes = {folder / part["name"]: part["bytes"] for part in summary["parts"]}
        stored_urls = (row["url"] for path in sizes for row in read_rows(path, ["url"]))
        if (
            all(path.stat().st_size == size for path, size in sizes.items())
            and summary["forgotten"] in ("", fingerprint(takedowns))
            and not (takedowns and any(map(takedowns.covers, stored_urls)))
        ):
            return summary
    return None


def _characters(row: Row) -> int:
    return _ROW_CHARACTERS + sum(map(len, row["paragraphs"]))
