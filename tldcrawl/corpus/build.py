"""Builds a corpus in five stages: convert, filter, extract, annotate and count."""

from __future__ import annotations

import os
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from tldcrawl import __version__
from tldcrawl.corpus.annotate import Annotator, annotate
from tldcrawl.corpus.annotate.earlier import keep_annotations
from tldcrawl.corpus.annotate.udpipe import check_model
from tldcrawl.corpus.asis import checked_fingerprint, copy_lines
from tldcrawl.corpus.convert import CONVERTED_FOLDER, convert
from tldcrawl.corpus.convert.readers import find_model
from tldcrawl.corpus.count import count_leipzig_tables, count_other_tables
from tldcrawl.corpus.count.words import Sizes
from tldcrawl.corpus.extract import Extractor, extract
from tldcrawl.corpus.filter import filter_documents
from tldcrawl.corpus.folder import (
    FORMAT_VERSION,
    MANIFEST_FILE,
    Counts,
    Language,
    Tables,
    claim_folder,
    locked,
    remove_indexes,
)
from tldcrawl.corpus.inputs import Inputs, find_inputs, find_text_files
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.corpus.report import write_build_report
from tldcrawl.corpus.site_rules import SITE_RULES_FILE, write_site_rules
from tldcrawl.corpus.tables import DOCUMENTS
from tldcrawl.corpus.topics.found import find_topics
from tldcrawl.corpus.unknown.groups import group_unknown_text
from tldcrawl.durable import write_json
from tldcrawl.engine.budget import Resources, open_job
from tldcrawl.engine.checkpoints import fingerprint
from tldcrawl.engine.sizes import format_size
from tldcrawl.engine.stages import Job
from tldcrawl.errors import UserError
from tldcrawl.folder.takedowns import read_takedowns
from tldcrawl.text.tokens import MASKS

TEMPORARY_PER_TEXT_BYTE = 3
RESULTS_PER_TEXT_BYTE = 5
_LEEWAY_FOR_A_GUESS = 3


def build_corpus(paths: Sequence[Path], folder: Path, options: BuildOptions, resources: Resources) -> Counts:
    """Builds, resumes or updates the corpus in `folder`. Returns the counts that its report shows."""
    inputs = find_text_files(paths) if options.as_is else find_inputs(paths)
    resources.share()  # refuses too little memory before a folder is made
    folder = claim_folder(folder, MANIFEST_FILE, FORMAT_VERSION, "corpus build")
    with locked(folder, writing=True), open_job(folder, resources) as job:
        _check_space(folder, inputs.likely_text_bytes, is_guess=True)
        annotator_of = _annotators(job, options)
        keep_annotations(folder, lambda code: annotator_of(code).settings)
        key, counts = (
            _copy_lines(job, inputs, options.as_is) if options.as_is else _convert_filter_extract(job, inputs, options)
        )
        if not options.as_is:
            codes = sorted(counts["language_documents"])
            job.stage("topics", key, {code: partial(find_topics, Tables(folder, code)) for code in codes})
        settings = {code: annotator_of(code).settings for code in options.udpipe_models}
        key = fingerprint(key, options.abbreviations, settings)
        sizes = _annotate_and_count(job, key, counts["language_sentences"], annotator_of, options)
        documents, parsed = counts["language_documents"], options.udpipe_models
        languages = {
            code: Language(documents[code], size.sentences, size.tokens, size.types, code in parsed)
            for code, size in sizes.items()
        }
        key = fingerprint(key, options.all_counts, options.min_frequency)
        write_build_report(job, key, inputs.names, languages, sizes, counts)
        job.finish()
        _write_manifest(folder, key, inputs, options, languages, counts)
        if read_takedowns(folder, *inputs.crawl_folders):
            remove_indexes(folder, but_of_key=key)
    return counts


def _mark_unfinished(folder: Path) -> None:
    write_json(folder / MANIFEST_FILE, {"version": FORMAT_VERSION, "complete": False})


def _copy_lines(job: Job, inputs: Inputs, language: str) -> tuple[str, Counts]:
    paths = inputs.text_files
    dates = [datetime.fromtimestamp(path.stat().st_mtime, UTC).strftime("%Y-%m-%d") for path in paths]
    contents = job.executor.map(checked_fingerprint, paths, "reading inputs")
    key = fingerprint(language, inputs.names, dates, contents, MASKS, DOCUMENTS.names)  # the tables depend on those
    _mark_unfinished(job.folder)
    shutil.rmtree(job.folder / CONVERTED_FOLDER, ignore_errors=True)
    (job.folder / SITE_RULES_FILE).unlink(missing_ok=True)
    plan = partial(copy_lines, dict(zip(paths, dates, strict=True)), language)
    return key, _added_up(job.stage("extract", key, {"all": plan})["all"])


def _convert_filter_extract(job: Job, inputs: Inputs, options: BuildOptions) -> tuple[str, Counts]:
    """Stages 1 to 3. Returns the key of their result, and their counts."""
    [model] = job.executor.map(find_model, [options.model or inputs.language_model], "loading the language model")
    takedowns = read_takedowns(job.folder, *inputs.crawl_folders)
    converted = convert(job, inputs, model, takedowns, options)
    _mark_unfinished(job.folder)
    converted.remove_others()
    write_site_rules(job.folder, converted.site_rules)

    key = fingerprint(converted.keys, list(map(list, converted.site_rules.all_files())))
    key = fingerprint(key, takedowns, options.languages, options.include_spam, model.fingerprint, DOCUMENTS.names)
    plan = partial(filter_documents, options.languages, model, converted.shards, include_spam=options.include_spam)
    filtered = job.stage("filter", key, {"all": plan})["all"]
    kept_bytes = _added_up(filtered)["kept"]["text_bytes"]
    _check_space(job.folder, kept_bytes, is_guess=False)

    key = fingerprint(key, options.abbreviations, options.all_sentences)
    plan = partial(extract, Extractor(job.folder, model, options), converted.shards, kept_bytes)
    extracted = job.stage("extract", key, {"all": plan})["all"]
    group_unknown_text(job, key, model)
    return key, _added_up([*converted.counts, *filtered, *extracted])


def _annotators(job: Job, options: BuildOptions) -> Callable[[str], Annotator]:
    """Checks the UDPipe models. The result gives any language's annotator."""
    paths = options.udpipe_models
    models = dict(zip(paths, job.executor.map(check_model, paths.values(), "checking models"), strict=True))
    return lambda code: Annotator(code, options.abbreviations, paths.get(code), models.get(code, ""))


def _annotate_and_count(
    job: Job, key: str, sentences: Counter[str], annotator_of: Callable[[str], Annotator], options: BuildOptions
) -> dict[str, Sizes]:
    """Stages 4 and 5, the largest language first."""
    codes = sorted(sentences, key=lambda code: (-sentences[code], code))
    plans = {code: partial(annotate, annotator_of(code), Tables(job.folder, code)) for code in codes}
    job.stage("annotate", key, plans)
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
    """The manifest has no timestamp, so that the same inputs give the same folder."""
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
        "all_sentences": options.all_sentences and not options.as_is,
        "masked": options.mask and not options.as_is,
        "include_spam": options.include_spam,
        "model": options.model or inputs.language_model,
        "languages": {code: asdict(language) for code, language in languages.items()},
        "dropped": {
            kind: dict(sorted(counts[kind].items())) for kind in ("records", "documents", "paragraphs", "sentences")
        },
        **{kind: dict(sorted(counts[kind].items())) for kind in ("opt_outs", "read", "kept")},
    }
    write_json(folder / MANIFEST_FILE, manifest)


def _check_space(folder: Path, text_bytes: int, is_guess: bool) -> None:
    """Refuses a build that cannot fit. Before conversion the amount of text is a guess, and gets some leeway."""
    temporary, results = TEMPORARY_PER_TEXT_BYTE * text_bytes, RESULTS_PER_TEXT_BYTE * text_bytes
    free = shutil.disk_usage(folder).free
    estimate = (
        f"{'About ' if is_guess else ''}{format_size(text_bytes)} of text: up to {format_size(temporary)} of "
        f"temporary files and {format_size(results)} of results; {format_size(free)} is free."
    )
    needed = (temporary + results) / (_LEEWAY_FOR_A_GUESS if is_guess else 1)
    # What an earlier or unfinished build has written is either kept or replaced.
    if needed > free and needed > free + sum(path.stat().st_size for path in folder.rglob("*.parquet")):
        raise UserError(f"{folder} is short of space. {estimate} Free some, or choose an --out on a larger disk.")
    print(estimate, file=sys.stderr)
