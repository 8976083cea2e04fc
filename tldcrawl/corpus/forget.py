"""Takedowns in a built corpus: the pages' rows are deleted, and all that was derived from them is made again.

It needs neither the inputs nor the parser, and leaves every other document as it is. The manifest says `forgetting`
until it is done, and each step can be repeated, so the same command goes on after Ctrl-C.
"""

from __future__ import annotations

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tldcrawl.corpus.convert import CONVERTED_FOLDER
from tldcrawl.corpus.convert.readers import find_model
from tldcrawl.corpus.count import count_leipzig_tables, count_other_tables
from tldcrawl.corpus.drops import DROPPED_FOLDER, count_drops
from tldcrawl.corpus.extract import FILTERED_FOLDER
from tldcrawl.corpus.folder import (
    FORMAT_VERSION,
    MANIFEST_FILE,
    REPORT_FILE,
    Counts,
    Language,
    Tables,
    crawl_folders_of,
    locked,
    remove_indexes,
    stored_pages,
)
from tldcrawl.corpus.gate import Gate, Use
from tldcrawl.corpus.memo import remove_memos
from tldcrawl.corpus.report import write_build_report
from tldcrawl.corpus.topics.found import find_topics
from tldcrawl.corpus.unknown.groups import UNKNOWN_FOLDER, group_unknown_text
from tldcrawl.durable import read_versioned, remove_abandoned, write_json
from tldcrawl.engine.budget import Resources, open_job
from tldcrawl.engine.checkpoints import fingerprint
from tldcrawl.engine.parquet import read_rows, read_table, write_table
from tldcrawl.engine.stages import CHECKPOINTS, WORK, Job
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import Takedowns, read_takedowns
from tldcrawl.records import OPT_OUTS

_LISTS = (DROPPED_FOLDER, FILTERED_FOLDER, UNKNOWN_FOLDER, f"{CHECKPOINTS}/decisions")


def source_crawls(folder: Path) -> tuple[Path, ...]:
    """Where the crawls that a corpus was built from may be. The corpus need not be finished."""
    return crawl_folders_of(folder, read_versioned(folder / MANIFEST_FILE, FORMAT_VERSION))


def pages_held(folder: Path, takedowns: Takedowns) -> set[str]:
    """The URLs of the taken-down pages of which a corpus holds text."""
    gate = Gate(takedowns)
    return {page["url"] for page in stored_pages(folder) if gate.refusal(page, Use.KEEP)}


def forget_in_corpus(folder: Path, resources: Resources) -> set[str]:
    """Removes all that the takedown lists of a corpus and of its crawls cover. Returns the URLs of those pages."""
    folder = folder.resolve()
    with locked(folder, writing=True):
        manifest = read_versioned(folder / MANIFEST_FILE, FORMAT_VERSION)
        gate = Gate(read_takedowns(folder, *crawl_folders_of(folder, manifest)))
        held = pages_held(folder, gate.takedowns)
        # What an interrupted job or an earlier build left behind may hold pages that the tables do not.
        _remove([folder / WORK, *folder.glob(f"{CONVERTED_FOLDER}/draft-*"), *folder.rglob(".*.partial")])
        remove_abandoned(folder, recursive=True)
        remove_indexes(folder, but_of_key="" if held else manifest.get("key", ""))
        if not held and not manifest.get("forgetting"):
            return held
        if not manifest.get("complete") and not manifest.get("forgetting"):  # its build goes on from stage 1
            _remove(folder / name for name in (CHECKPOINTS, "languages", REPORT_FILE, *_LISTS))
            for path in folder.glob(f"{CONVERTED_FOLDER}/*/part-*.parquet"):
                _clear_list(gate, path)
            return held
        if manifest["complete"]:
            documents = manifest.setdefault("dropped", {}).setdefault("documents", {})
            documents["forgotten"] = documents.get("forgotten", 0) + len(held)
            write_json(folder / MANIFEST_FILE, manifest := manifest | {"complete": False, "forgetting": True})
        manifest["key"] = fingerprint(manifest["key"], gate.takedowns)
        with open_job(folder, resources) as job:
            _clear_tables(job, gate)
            manifest |= _derive(job, manifest)
        _remove([folder / WORK])
        del manifest["forgetting"]
        write_json(folder / MANIFEST_FILE, manifest | {"complete": True})
    return held


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _clear_tables(job: Job, gate: Gate) -> None:
    patterns = [f"{CONVERTED_FOLDER}/*/part-*.parquet", *(f"{name}/*.parquet" for name in _LISTS)]
    lists = [path for pattern in patterns for path in sorted(job.folder.glob(pattern))]
    job.executor.map(partial(_clear_list, gate), lists, "clearing lists")
    parts = sorted(job.folder.glob("languages/*/documents/part-*.parquet"))
    job.executor.map(partial(_clear_part, gate, job.folder), parts, "clearing tables")
    # The next build must redo these stages, and each checkpoint must still name the files to replace.
    for path in (job.folder / CHECKPOINTS).glob("*.json"):
        write_json(path, read_versioned(path, 1) | {"key": ""})


def _kept(gate: Gate, path: Path) -> list[bool]:
    return [not gate.refusal(row, Use.KEEP) for row in read_rows(path, ["url", "page_id"])]


def _clear_list(gate: Gate, path: Path) -> None:
    """Of a file that has a URL in each row."""
    if not all(kept := _kept(gate, path)):
        remove_memos(path)
        (path.parent / "summary.json").unlink(missing_ok=True)  # so that the next build converts this input again
        write_table(path, read_table(path).filter(pa.array(kept)))


def _clear_part(gate: Gate, root: Path, path: Path) -> None:
    """Of the files of one name in a language's tables. Each goes before the one that tells which of its rows go."""
    if all(kept := _kept(gate, path)):
        return
    tables, documents = Tables(root, path.parent.parent.name), read_table(path, ["id"])["id"].filter(pa.array(kept))
    files = {name: tables.folder(name) / path.name for name in ("tokens", "sentences", "paragraphs", "found_topics")}
    if not len(documents):
        _remove([*files.values(), path])
        return
    sentences = read_table(files["sentences"], ["id", "document"])
    sentences = sentences["id"].filter(pc.is_in(sentences["document"], documents.combine_chunks()))
    wanted = [("sentence", sentences), ("document", documents), ("document", documents), *[("id", documents)] * 2]
    for file, (column, ids) in zip([*files.values(), path], wanted, strict=True):
        if file.exists():
            table = read_table(file)
            write_table(file, table.filter(pc.is_in(table[column], ids.combine_chunks())))


def _derive(job: Job, manifest: dict[str, Any]) -> dict[str, Any]:
    """Makes topics, groups of unknown text, counts and the report again. Returns the manifest's new entries."""
    key, before = manifest["key"], manifest["languages"]
    tables = {path.name: Tables(job.folder, path.name) for path in sorted(job.folder.glob("languages/*"))}
    if not manifest["as_is"]:
        plans = {code: partial(find_topics, its) for code, its in tables.items() if its.files("documents")}
        job.stage("topics", key, plans)
    if (job.folder / UNKNOWN_FOLDER).is_dir():
        try:
            model = find_model(manifest.get("model"))
        except UserError:  # it only chooses each group's telling words
            model = find_model(None)
        group_unknown_text(job, key, model)
    counts = _tally(job.folder, tables.values())
    codes = [code for code, _ in counts["language_sentences"].most_common() if counts["language_sentences"][code]]
    sizes = count_leipzig_tables(job, key, codes)
    if manifest["all_counts"]:
        count_other_tables(job, key, sizes, manifest["min_frequency"], [one for one in codes if before[one]["parsed"]])
    languages = {
        code: Language(counts["language_documents"][code], its.sentences, its.tokens, its.types, before[code]["parsed"])
        for code, its in sizes.items()
    }
    dropped = manifest["dropped"]
    if (job.folder / DROPPED_FOLDER).is_dir():
        counts["documents"]["forgotten"] = dropped["documents"]["forgotten"]
        dropped |= {kind: dict(sorted(counts[kind].items())) for kind in ("documents", "paragraphs", "sentences")}
    counts |= {kind: Counter(its) for kind, its in dropped.items()}
    counts |= {kind: Counter(manifest.get(kind, {})) for kind in ("read", "kept")}
    write_build_report(job, key, manifest.get("inputs", []), languages, sizes, counts)
    entries = {code: asdict(language) for code, language in languages.items()}
    return {"languages": entries, "dropped": dropped, "opt_outs": dict(sorted(counts["opt_outs"].items()))}


def _tally(folder: Path, languages: Iterable[Tables]) -> Counts:
    """The counts of a build that can be read from its tables."""
    counts: Counts = defaultdict(Counter)
    for tables in languages:
        for name in ("documents", "sentences"):
            counts[f"language_{name}"][tables.language] = sum(pq.read_metadata(f).num_rows for f in tables.files(name))
        flags = (
            flag for file in tables.files("documents") for row in read_rows(file, ["flags"]) for flag in row["flags"]
        )
        counts["opt_outs"].update(flag for flag in flags if flag in OPT_OUTS)
    for path in folder.glob(f"{DROPPED_FOLDER}/*.parquet"):
        for kind, reasons in count_drops(read_table(path, ["kind", "reason"])).items():
            counts[kind].update(reasons)
    return counts
