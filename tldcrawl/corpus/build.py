"""The five stages, from inputs to a corpus folder."""

from __future__ import annotations

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from tldcrawl import __version__
from tldcrawl.archive.takedowns import TAKEDOWNS_FILE, read_takedowns
from tldcrawl.corpus.annotate import Annotator, annotate
from tldcrawl.corpus.asis import TextFile, checked_fingerprint, copy_lines
from tldcrawl.corpus.convert import CONVERTED_FOLDER, convert
from tldcrawl.corpus.count import count_leipzig_tables, count_other_tables
from tldcrawl.corpus.extract import Counts, Extractor, extract
from tldcrawl.corpus.filter import filter_documents
from tldcrawl.corpus.folder import FORMAT_VERSION, MANIFEST_FILE, Language, Tables, is_corpus_folder, locked
from tldcrawl.corpus.inputs import Inputs, find_inputs, find_text_files
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.corpus.pieces import find_model
from tldcrawl.corpus.report import write_build_report
from tldcrawl.corpus.space import check_space
from tldcrawl.corpus.udpipe import check_model
from tldcrawl.corpus.words import Sizes
from tldcrawl.durable import read_versioned, write_json
from tldcrawl.engine.budget import Resources, open_job
from tldcrawl.engine.stages import Job, fingerprint
from tldcrawl.errors import UserError


def build_corpus(paths: Sequence[Path], folder: Path, options: BuildOptions, resources: Resources) -> Counts:
    """Builds it, goes on with a build that was cut short, or brings one up to date. Gives the counts of the report."""
    inputs = find_text_files(paths) if options.as_is else find_inputs(paths)
    resources.share()  # refuses too little memory before a folder is made
    folder = _claim(folder)
    with locked(folder, writing=True), open_job(folder, resources) as job:
        check_space(folder, inputs.likely_text_bytes, is_guess=True)
        models = job.executor.map(check_model, options.udpipe_models.values(), "checking models")
        key, counts = _copy_lines(job, inputs, options.as_is) if options.as_is else _clean(job, inputs, options)
        key = fingerprint(key, options.abbreviations, dict(zip(options.udpipe_models, models, strict=True)))
        sizes = _annotate_and_count(job, key, counts["language_sentences"], options)
        documents, parsed = counts["language_documents"], options.udpipe_models
        languages = {
            code: Language(documents[code], size.sentences, size.tokens, size.types, code in parsed)
            for code, size in sizes.items()
        }
        key = fingerprint(key, options.all_counts, options.min_frequency)
        write_build_report(job, key, inputs.names, languages, sizes, counts)
        job.finish()
        _write_manifest(folder, key, inputs, options, languages, counts)
    return counts


def _claim(folder: Path) -> Path:
    """A build removes files from its folder, so that must be a corpus already, or empty."""
    if is_corpus_folder(folder):
        read_versioned(folder / MANIFEST_FILE, FORMAT_VERSION)
        return folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Name a new or empty folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    if any(path.name != TAKEDOWNS_FILE and not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} has files in it, and is not a corpus. Name a new or empty folder with --out.")
    _mark_unfinished(folder)
    return folder.resolve()


def _mark_unfinished(folder: Path) -> None:
    write_json(folder / MANIFEST_FILE, {"version": FORMAT_VERSION, "complete": False})


def _copy_lines(job: Job, inputs: Inputs, language: str) -> tuple[str, Counts]:
    paths = inputs.text_files
    dates = [datetime.fromtimestamp(path.stat().st_mtime, UTC).strftime("%Y-%m-%d") for path in paths]
    contents = job.executor.map(checked_fingerprint, paths, "reading inputs")
    key = fingerprint(language, inputs.names, dates, contents)
    _mark_unfinished(job.folder)
    shutil.rmtree(job.folder / CONVERTED_FOLDER, ignore_errors=True)
    plan = partial(copy_lines, list(map(TextFile, paths, dates)), language)
    return key, _added_up(job.stage("extract", key, {"all": plan})["all"])


def _clean(job: Job, inputs: Inputs, options: BuildOptions) -> tuple[str, Counts]:
    """Stages 1 to 3."""
    [model] = job.executor.map(find_model, [options.model or inputs.language_model], "loading the language model")
    takedowns = read_takedowns(job.folder, *inputs.crawl_folders)
    converted = convert(job, inputs, model, takedowns)
    _mark_unfinished(job.folder)
    converted.remove_others()

    key = fingerprint(converted.pieces, takedowns, options.languages)
    filtered = job.stage("filter", key, {"all": partial(filter_documents, options.languages, converted.shards)})["all"]
    kept_bytes = _added_up(filtered)["kept"]["text_bytes"]
    check_space(job.folder, kept_bytes, is_guess=False)

    key = fingerprint(key, model.fingerprint, options.abbreviations)
    plan = partial(extract, Extractor(job.folder, model, options.abbreviations), converted.shards, kept_bytes)
    return key, _added_up([*converted.counts, *filtered, *job.stage("extract", key, {"all": plan})["all"]])


def _annotate_and_count(job: Job, key: str, sentences: Counter[str], options: BuildOptions) -> dict[str, Sizes]:
    """Stages 4 and 5, the largest language first."""
    codes = sorted(sentences, key=lambda code: (-sentences[code], code))
    annotators = {code: Annotator(code, options.abbreviations, options.udpipe_models.get(code)) for code in codes}
    job.stage("annotate", key, {code: partial(annotate, annotators[code], Tables(job.folder, code)) for code in codes})
    sizes = count_leipzig_tables(job, key, codes)
    if options.all_counts:
        count_other_tables(job, key, sizes, options.min_frequency, list(options.udpipe_models))
    return sizes


def _added_up(results: Iterable[Mapping[str, Mapping[str, int]]]) -> Counts:
    totals: Counts = defaultdict(Counter)
    for result in results:
        for name, counts in result.items():
            totals[name].update({reason: count for reason, count in counts.items() if count})
    return totals


def _write_manifest(
    folder: Path, key: str, inputs: Inputs, options: BuildOptions, languages: Mapping[str, Language], counts: Counts
) -> None:
    """It has no time of day, so that the same inputs give the same folder."""
    manifest = {
        "version": FORMAT_VERSION,
        "complete": True,
        "software": f"tldcrawl {__version__}",
        "key": key,
        "inputs": inputs.names,
        "crawl_folders": [
            {"path": crawl, "relative": os.path.relpath(crawl, folder)} for crawl in inputs.crawl_folders
        ],
        "as_is": bool(options.as_is),
        "all_counts": options.all_counts,
        "min_frequency": options.min_frequency,
        "languages": {code: asdict(language) for code, language in languages.items()},
        "dropped": {
            kind: dict(sorted(counts[kind].items())) for kind in ("records", "documents", "paragraphs", "sentences")
        },
        "opt_outs": dict(sorted(counts["opt_outs"].items())),
    }
    write_json(folder / MANIFEST_FILE, manifest)
