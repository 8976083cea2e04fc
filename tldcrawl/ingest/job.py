"""One run of `ingest`: survey the archives, extract the slices that are not done, then set the shared flags.

A shard's name holds a hash of its archive's records and of the options, so a changed one is never taken for done.
"""

from __future__ import annotations

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import orjson
import xxhash

from tldcrawl import __version__
from tldcrawl.archive.folder import INGESTED, finished_path
from tldcrawl.archive.forget import forget
from tldcrawl.archive.manifest import Manifest, is_crawl_folder, read_manifest, refuse_corpus_folder, write_manifest
from tldcrawl.archive.reader import Format
from tldcrawl.archive.recrawl import EarlierCrawl
from tldcrawl.archive.takedowns import Takedowns, read_takedowns
from tldcrawl.durable import TEMPORARY, read_versioned, rewriting, write_json
from tldcrawl.engine import Executor
from tldcrawl.engine.executor import InProcess, Item, Result
from tldcrawl.errors import UserError
from tldcrawl.ingest.pages import IngestOptions, PageReader, identifier
from tldcrawl.ingest.shards import PARTS, STATE, Shard, apply_flags, flaggings
from tldcrawl.ingest.survey import Slice, Survey, find_archives, survey

_VERSION = 1


@dataclass
class Summary:
    """Of all the archives that were named, whichever run extracted them."""

    archives: int
    slices: int = 0
    slices_done_before: int = 0
    replaced: int = 0  # archives whose earlier results had another content or other options
    duplicates: int = 0
    rows: Counter[str] = field(default_factory=Counter)  # by part
    languages: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def ingest(files: Iterable[Path], out: Path, options: IngestOptions, executor: Executor) -> Summary:
    """`files` are archives, folders of them, or crawl folders. What `out` has from other archives stays."""
    archives = find_archives(files)
    settings = _key(asdict(options.page), identifier(options.model).fingerprint, __version__)
    takedowns = _prepare(out, archives)
    with rewriting(out):
        surveys = _map(executor, partial(_cached_survey, out), archives, "Archives surveyed")
        warnings = [f"{path}: {text}" for path, found in zip(archives, surveys, strict=True) for text in found.warnings]
        if not any(found.slices for found in surveys):
            raise UserError(f"no whole record was found. {' '.join(warnings[:1])} Download or copy the input again.")
        summary = Summary(len(archives), warnings=warnings)
        keys = [_key(found.digest, settings) for found in surveys]
        sources, summary.replaced = _register(out, archives, surveys, keys)
        hosts = frozenset(host for source in sources for host in source["no_training_hosts"])
        slices = {
            _shard(out, key, number): piece
            for key, found in zip(keys, surveys, strict=True)
            for number, piece in enumerate(found.slices)
        }
        waiting = [(shard, piece) for shard, piece in slices.items() if not shard.is_done()]
        summary.slices, summary.slices_done_before = len(slices), len(slices) - len(waiting)
        _map(executor, partial(_extract, options, takedowns, hosts), waiting, "Slices extracted")
        summary.duplicates = sum(count for shard, count in _flag(out, sources, hosts, executor) if shard in slices)
        for receipt in filter(None, map(Shard.receipt, slices)):
            summary.rows.update(receipt["parts"])
            summary.languages.update(receipt["languages"])
            summary.skipped.update(receipt["skipped"])
    return summary


def _prepare(out: Path, archives: Sequence[Path]) -> Takedowns:
    """Makes the folder, and gives it all that the archives' own crawl folders have forgotten."""
    crawls = list(dict.fromkeys(filter(None, map(_crawl_folder_of, archives))))
    if out.resolve() in crawls:
        raise UserError(f"{out} already has the text of its own WARCs. To extract it anew, give --out a new folder.")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    refuse_corpus_folder(out)
    if not read_manifest(out):
        scopes = (manifest.scope for manifest in map(read_manifest, crawls) if manifest)
        write_manifest(out, Manifest(secrets.token_hex(8), tuple(dict.fromkeys(sum(scopes, ()))), {}))
    (out / STATE).mkdir(exist_ok=True)
    takedowns = read_takedowns(out, *crawls)
    if takedowns != read_takedowns(out):
        forget(out, takedowns)
    return takedowns


def _crawl_folder_of(archive: Path) -> Path | None:
    above = (folder.parent for folder in archive.resolve().parents if folder.name == "warc")
    return next(filter(is_crawl_folder, above), None)


def _cached_survey(out: Path, path: Path) -> Survey:
    status = path.stat()
    stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, __version__]
    cached = out / STATE / f"survey-{_key(_source_name(path))}.json"
    if cached.exists() and (row := read_versioned(cached, _VERSION))["stamp"] == stamp:
        slices = (Slice(path, Format(kind), *numbers) for kind, *numbers in row["slices"])
        return Survey(row["digest"], tuple(slices), tuple(row["no_training_hosts"]), tuple(row["warnings"]))
    found = survey(path)
    cuts = [(piece.format, piece.offset, piece.skip, piece.count) for piece in found.slices]
    write_json(cached, asdict(found) | {"version": _VERSION, "stamp": stamp, "slices": cuts})
    return found


def _register(
    out: Path, archives: Sequence[Path], surveys: Sequence[Survey], keys: Sequence[str]
) -> tuple[list[dict[str, Any]], int]:
    """Notes which shards belong to which archive, and removes all others. Gives every source, and how many changed."""
    path = out / STATE / "sources.json"
    before: dict[str, dict[str, Any]] = read_versioned(path, _VERSION)["sources"] if path.exists() else {}
    given = {
        _source_name(archive): {
            "digest": found.digest,
            "key": key,
            "slices": len(found.slices),
            "no_training_hosts": found.no_training_hosts,
        }
        for archive, found, key in zip(archives, surveys, keys, strict=True)
        if found.slices
    }
    by_digest = {source["digest"]: source for source in given.values()}  # an archive may have been moved or copied
    sources = {name: by_digest.get(source["digest"], source) for name, source in before.items()} | given
    write_json(path, {"version": _VERSION, "sources": sources})
    wanted = {source["key"] for source in sources.values()}
    for folder in (out / part for part in (STATE, *PARTS)):
        for file in [*folder.glob(f"{INGESTED}*"), *folder.glob(f".{INGESTED}*{TEMPORARY}")]:
            if file.suffix == TEMPORARY or file.name.split("-")[1] not in wanted:
                file.unlink()
    return list(sources.values()), len({source["key"] for source in before.values()} - wanted)


def _extract(options: IngestOptions, takedowns: Takedowns, hosts: frozenset[str], task: tuple[Shard, Slice]) -> None:
    shard, piece = task
    reader = PageReader(options, takedowns, hosts)
    if crawl := _crawl_folder_of(piece.path):
        earlier = cache(lambda: EarlierCrawl(crawl, shard.folder / STATE / f"crawl-{_key(str(crawl))}"))
        reader.unchanged = lambda url: earlier().page(url)
    shard.write(reader.read(piece), reader.skipped)


def _flag(
    out: Path, sources: Sequence[dict[str, Any]], hosts: frozenset[str], executor: Executor
) -> list[tuple[Shard, int]]:
    """Gives the number of duplicates in each shard of the folder."""
    shards = (_shard(out, source["key"], number) for source in sources for number in range(source["slices"]))
    applied = {shard: receipt["flags"] for shard in shards if (receipt := shard.receipt())}
    wanted = list(flaggings(list(applied), hosts))
    _map(executor, apply_flags, [one for one in wanted if one.key != applied[one.shard]], "Slices flagged")
    return [(one.shard, len(one.duplicates)) for one in wanted]


def _map(executor: Executor, function: Callable[[Item], Result], items: Sequence[Item], label: str) -> list[Result]:
    """One item is not worth starting a process for."""
    return (executor if len(items) > 1 else InProcess()).map(function, items, label)


def _shard(out: Path, key: str, number: int) -> Shard:
    return Shard(out, f"{INGESTED}{key}-{number:05}")


def _source_name(archive: Path) -> str:
    return bytes(finished_path(archive.resolve())).decode("utf-8", "backslashreplace")


def _key(*things: object) -> str:
    return xxhash.xxh3_64_hexdigest(orjson.dumps(things))
