"""One run of `ingest`: survey the archives, extract the slices that are not done, then set the shared flags.

Output files are named by a hash of their archive's records and of the options, so changed work is never taken for done.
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
from tldcrawl.durable import TEMPORARY, read_versioned, rewriting, write_json
from tldcrawl.engine import Executor
from tldcrawl.engine.executor import InProcess, Item, Result
from tldcrawl.errors import UserError
from tldcrawl.folder.forget import forget
from tldcrawl.folder.layout import INGESTED, part_files
from tldcrawl.folder.manifest import Manifest, is_crawl_folder, read_manifest, refuse_corpus_folder, write_manifest
from tldcrawl.folder.recrawl import EarlierCrawl
from tldcrawl.folder.takedowns import Takedowns, read_takedowns
from tldcrawl.folder.url_index import complete_index, drop_bad_indexes
from tldcrawl.ingest.files import Handover, sort_inputs, store
from tldcrawl.ingest.finding import find_archives
from tldcrawl.ingest.optouts import SiteOptOuts
from tldcrawl.ingest.outputs import PARTS, STATE, SliceFiles, apply_flags, flag_updates
from tldcrawl.ingest.pages import IngestOptions, PageReader, identifier
from tldcrawl.ingest.survey import Slice, Survey, format_named, survey
from tldcrawl.records import Kind
from tldcrawl.warc.open_files import finished_path

_VERSION, _SOURCES_FILE = 2, "sources.json"
_NO_TRAINING = "content-signal: ai-train=no"  # what a host under `no_training_hosts`, in an older folder, had said


@dataclass
class Summary:
    """Totals over the archives that were named, including those that an earlier run extracted."""

    archives: int
    slices: int = 0
    slices_done_before: int = 0
    replaced: int = 0  # archives whose earlier results had another content or other options
    duplicates: int = 0
    rows: Counter[str] = field(default_factory=Counter)  # by part
    languages: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    flagged: Counter[str] = field(default_factory=Counter)  # documents that could not be read in full, by flag
    warnings: list[str] = field(default_factory=list)
    handover: Handover = field(default_factory=Handover)


def ingest(
    files: Iterable[Path], out: Path, options: IngestOptions, executor: Executor, is_own: bool = False, source: str = ""
) -> Summary:
    """Extracts archives, datasets, files, folders of them, or crawls into `out`. What it has from others stays.

    With `is_own`, the archives are in `out`'s own `warc/`, and were put there to be ingested. `source` is the URL or
    name that handed-over files come from.
    """
    handover = sort_inputs(list(files), source)
    archives = find_archives(handover.archives)
    settings = _key(asdict(options.page), identifier(options.model).fingerprint, __version__)
    takedowns = _prepare(out, archives, is_own)
    with rewriting(out):
        if handover.files:
            archives += store(handover, out, takedowns)
        if not archives:
            raise UserError(f"no file could be taken: {', '.join(handover.passed_over)}. Name others.")
        surveys = _map(executor, partial(_cached_survey, out), archives, "Archives surveyed")
        warnings = [f"{path}: {text}" for path, found in zip(archives, surveys, strict=True) for text in found.warnings]
        if not any(found.slices for found in surveys):
            raise UserError(f"no whole record was found. {' '.join(warnings[:1])} Download or copy the input again.")
        summary = Summary(len(archives), warnings=warnings, handover=handover)
        keys = [_key(found.digest, settings) for found in surveys]
        sources, summary.replaced = _register(out, archives, surveys, keys)
        slices = {
            _slice_files(out, key, number): piece
            for key, found in zip(keys, surveys, strict=True)
            for number, piece in enumerate(found.slices)
        }
        waiting = [(output, piece) for output, piece in slices.items() if not output.is_done()]
        summary.slices, summary.slices_done_before = len(slices), len(slices) - len(waiting)
        _map(executor, partial(_extract, options, takedowns), waiting, "Slices extracted")
        summary.duplicates = sum(count for output, count in _flag(out, sources, executor) if output in slices)
        drop_bad_indexes(out)
        for part in ("text", "redirects"):  # which the dashboard and `why` ask about every page
            _map(executor, partial(complete_index, out, part), part_files(out, part), f"Files of {part}/ indexed")
        for checkpoint in filter(None, map(SliceFiles.checkpoint, slices)):
            summary.rows.update(checkpoint["parts"])
            summary.languages.update(checkpoint["languages"])
            summary.skipped.update(checkpoint["skipped"])
            summary.flagged.update(checkpoint.get("flagged", {}))
    return summary


def own_slices(out: Path) -> dict[Path, list[SliceFiles]]:
    """The finished slices, in order, of each archive in the folder's own `warc/` that was ingested."""
    return {
        out / name: [one for one in _outputs_of(out, source) if one.checkpoint()]
        for name, source in _read_sources(out).items()
        if name.startswith("warc/")
    }


def _read_sources(out: Path) -> dict[str, dict[str, Any]]:
    path = out / STATE / _SOURCES_FILE
    return dict(read_versioned(path, _VERSION)["sources"]) if path.exists() else {}


def _outputs_of(out: Path, source: dict[str, Any]) -> list[SliceFiles]:
    return [_slice_files(out, source["key"], number) for number in range(source["slices"])]


def _prepare(out: Path, archives: Sequence[Path], is_own: bool) -> Takedowns:
    """Creates the output folder, and copies in the takedown lists of the archives' own crawl folders."""
    crawls = list(dict.fromkeys(filter(None, map(_crawl_folder_of, archives))))
    if out.resolve() in crawls and not is_own:
        raise UserError(f"{out} already has the text of its own WARCs. To extract it anew, give --out a new folder.")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give --out a folder.")
    refuse_corpus_folder(out)
    if not (own := read_manifest(out)):
        scopes = (manifest.scope for manifest in map(read_manifest, crawls) if manifest)
        write_manifest(out, Manifest(secrets.token_hex(8), tuple(dict.fromkeys(sum(scopes, ()))), {}))
    elif own.is_outdated:
        write_manifest(out, own)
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
    cached = out / STATE / f"survey-{_key(_source_name(path, out))}.json"
    if cached.exists() and (row := read_versioned(cached, _VERSION))["stamp"] == stamp and "opt_outs" in row:
        slices = (Slice(path, format_named(kind), *numbers) for kind, *numbers in row["slices"])
        return Survey(row["digest"], tuple(slices), tuple(map(tuple, row["opt_outs"])), tuple(row["warnings"]))
    found = survey(path)
    cuts = [(piece.format, piece.offset, piece.skip, piece.count) for piece in found.slices]
    write_json(cached, asdict(found) | {"version": _VERSION, "stamp": stamp, "slices": cuts})
    return found


def _register(
    out: Path, archives: Sequence[Path], surveys: Sequence[Survey], keys: Sequence[str]
) -> tuple[list[dict[str, Any]], int]:
    """Records each archive's key and removes the files of other keys. Returns all sources, and how many changed."""
    before = _read_sources(out)
    given = {
        _source_name(archive, out): {
            "digest": found.digest,
            "key": key,
            "slices": len(found.slices),
            "opt_outs": found.opt_outs,
        }
        for archive, found, key in zip(archives, surveys, keys, strict=True)
        if found.slices
    }
    by_digest = {source["digest"]: source for source in given.values()}  # an archive may have been moved or copied
    sources = {name: by_digest.get(source["digest"], source) for name, source in before.items()} | given
    write_json(out / STATE / _SOURCES_FILE, {"version": _VERSION, "sources": sources})
    wanted = {source["key"] for source in sources.values()}
    for folder in (out / part for part in (STATE, *PARTS)):
        for file in [*folder.glob(f"{INGESTED}*"), *folder.glob(f".{INGESTED}*{TEMPORARY}")]:
            if file.suffix == TEMPORARY or file.name.split("-")[1] not in wanted:
                file.unlink()
    return list(sources.values()), len({source["key"] for source in before.values()} - wanted)


def _extract(options: IngestOptions, takedowns: Takedowns, task: tuple[SliceFiles, Slice]) -> None:
    output, piece = task
    reader = PageReader(options, takedowns)
    if crawl := _crawl_folder_of(piece.path):
        earlier = cache(lambda: EarlierCrawl(crawl, output.folder / STATE / f"crawl-{_key(str(crawl))}"))
        reader.unchanged = lambda url: earlier().page(url)
    output.write(reader.read(piece), reader.skipped)


def _flag(out: Path, sources: Sequence[dict[str, Any]], executor: Executor) -> list[tuple[SliceFiles, int]]:
    """Flags duplicates and sites' opt-outs, over all runs. Returns the number of duplicates in each slice."""
    outputs = (output for source in sources for output in _outputs_of(out, source))
    applied = {output: checkpoint["flags"] for output in outputs if (checkpoint := output.checkpoint())}
    found = [one for source in sources for one in source.get("opt_outs", ())]
    found += [(host, Kind.ROBOTS, _NO_TRAINING) for source in sources for host in source.get("no_training_hosts", ())]
    wanted = list(flag_updates(list(applied), SiteOptOuts.of(found)))
    _map(executor, apply_flags, [one for one in wanted if one.key != applied[one.output]], "Slices flagged")
    return [(one.output, len(one.duplicates)) for one in wanted]


def _map(executor: Executor, function: Callable[[Item], Result], items: Sequence[Item], label: str) -> list[Result]:
    """`executor.map`, but a single item runs in this process."""
    return (executor if len(items) > 1 else InProcess()).map(function, items, label)


def _slice_files(out: Path, key: str, number: int) -> SliceFiles:
    return SliceFiles(out, f"{INGESTED}{key}-{number:05}")


def _source_name(archive: Path, out: Path) -> str:
    """Its absolute path or, so that the folder can be moved, its path within the folder's own `warc/`."""
    path, folder = finished_path(archive.resolve()), out.resolve()
    return bytes(path.relative_to(folder) if folder / "warc" in path.parents else path).decode(
        "utf-8", "backslashreplace"
    )


def _key(*things: object) -> str:
    return xxhash.xxh3_64_hexdigest(orjson.dumps(things))
