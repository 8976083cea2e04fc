"""Exports: a language's sentences are chosen, counted again if any were left out, and handed to a format's writer."""

from __future__ import annotations

import shutil
import sys
import tarfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from tldcrawl.corpus.count import count_leipzig_tables, count_other_tables
from tldcrawl.corpus.export import huggingface
from tldcrawl.corpus.export.leipzig import write_leipzig
from tldcrawl.corpus.export.package import Package, package_name
from tldcrawl.corpus.export.selection import Criteria, Eligible, draw_sample, find_eligible
from tldcrawl.corpus.export.spreadsheets import write_csv_tables
from tldcrawl.corpus.export.streams import write_conllu, write_text, write_vertical
from tldcrawl.corpus.folder import Corpus, Tables, locked, open_corpus
from tldcrawl.corpus.options import ExportOptions
from tldcrawl.durable import replacing
from tldcrawl.engine.budget import Resources, open_job
from tldcrawl.engine.checkpoints import fingerprint
from tldcrawl.engine.database import Database, open_database
from tldcrawl.engine.stages import Job
from tldcrawl.errors import UserError

_WORK = ".tldcrawl-export"
_WRITERS: dict[str, Callable[[Package, Database], None]] = {
    "leipzig": write_leipzig,
    "csv": write_csv_tables,
    "vertical": write_vertical,
    "conllu": write_conllu,
    "text": write_text,
    "huggingface": huggingface.write_subsets,
}


class _TooLittleError(UserError):
    """There is too little text for the export. Trying again cannot help, so no work is kept."""


def export_corpus(folder: Path, out: Path, options: ExportOptions, resources: Resources) -> Iterator[str]:
    """Writes the export, and yields a line for the user about each thing written or left out."""
    _check(open_corpus(folder), out, options)
    resources.share()
    out.mkdir(parents=True, exist_ok=True)
    with locked(folder, writing=False), locked(out, writing=True):
        corpus, work = open_corpus(folder), out.resolve() / _WORK
        criteria = Criteria(corpus.takedowns(), options.include_opt_outs, options.max_per_domain)
        work.mkdir(exist_ok=True)
        try:
            with open_job(work, resources) as job:
                yield from _export_languages(job, corpus, criteria, out, options)
        except _TooLittleError:
            shutil.rmtree(work, ignore_errors=True)
            raise
        shutil.rmtree(work)  # it stays after Ctrl-C or a failure, for the same command to go on


def _check(corpus: Corpus, out: Path, options: ExportOptions) -> None:
    if not corpus.languages:
        raise UserError(f"{corpus.folder} has no sentences. Its report, {corpus.report.name}, says why.")
    for language in options.languages:
        corpus.tables(language)
    if out.resolve() == corpus.folder or (out.exists() and not out.is_dir()):
        raise UserError(f"{out} is a file, or the corpus itself. Name another folder with --out.")
    if options.format == "huggingface":
        if options.sizes or options.max_per_domain or options.tar:
            raise UserError("a Hugging Face dataset holds whole documents. Leave out --size, --max-per-site and --tar.")
        huggingface.check_folder(out)
    names = {crawl.name for crawl in corpus.crawl_folders}
    for name in sorted(names - {crawl.name for crawl in corpus.crawl_folders if crawl.is_dir()}):
        print(
            f"warning: the crawl folder {name} has moved, so pages that it forgot after the build are unknown here. "
            f"Copy its forgotten.json into {corpus.folder}.",
            file=sys.stderr,
        )


def _export_languages(job: Job, corpus: Corpus, criteria: Criteria, out: Path, options: ExportOptions) -> Iterator[str]:
    languages = options.languages or tuple(corpus.languages)
    key = fingerprint(corpus.key, criteria, languages)
    found = job.stage(
        "choosing", key, {code: partial(find_eligible, criteria, corpus.tables(code)) for code in languages}
    )
    eligible = {code: Eligible(**row) for code, row in found.items()}
    wanted = [(code, size) for code, available in eligible.items() for size in _sizes(code, available, options)]
    for code, available in eligible.items():
        if available.left_out:
            yield f"{code}: left out {available.left_out_text()}"
    if not wanted:
        remedy = (
            "Leave out --size."
            if options.sizes
            else "All of its pages opted out (see --include-opt-outs) or are forgotten."
        )
        raise _TooLittleError(f"there is too little to export in {', '.join(languages)}. {remedy}")
    for code, size in wanted:
        is_whole = size == corpus.languages[code].sentences and not eligible[code].left_out
        tables = (
            corpus.tables(code) if is_whole else _sample(job, fingerprint(key, code, size), corpus, code, size, options)
        )
        yield f"{code}: {size:,} sentences in {_write(job, corpus, tables, size, out, options)}"
    if options.format == "huggingface":
        huggingface.write_card(out, corpus.as_is)


def _sizes(language: str, available: Eligible, options: ExportOptions) -> list[int]:
    """The sample sizes to export. A size that the language cannot fill is refused or skipped."""
    if not options.sizes:
        return [available.sentences] if available.sentences else []
    if max(options.sizes) > available.sentences and not options.sizes_that_fit:
        left_out = f" Left out: {available.left_out_text()}." if available.left_out else ""
        raise _TooLittleError(
            f"{language} has {available.sentences:,} sentences to draw from, not {max(options.sizes):,}, and a sample "
            f"is never padded.{left_out} Give a smaller --size, or none."
        )
    return [size for size in sorted(set(options.sizes)) if size <= available.sentences]


def _sample(job: Job, key: str, corpus: Corpus, language: str, size: int, options: ExportOptions) -> Tables:
    sample = Tables(job.folder, language)
    drawn = size if options.sizes or options.max_per_domain else None
    job.stage("sampling", key, {language: partial(draw_sample, corpus.tables(language), sample, drawn)})
    if options.format in ("leipzig", "csv"):
        sizes = count_leipzig_tables(job, key, [language])
        if options.format == "csv" and corpus.all_counts:
            parsed = [language] if corpus.languages[language].parsed else []
            count_other_tables(job, key, sizes, corpus.min_frequency, parsed)
    job.finish()  # an interrupted export of something else may have left tables
    return sample


def _write(job: Job, corpus: Corpus, tables: Tables, size: int, out: Path, options: ExportOptions) -> Path:
    """Writes one package. Its folder appears whole, in place of any of the same name."""
    draft = job.folder / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    with open_database(job.database_bytes, job.folder) as database:
        tables.create_views(database, "documents", "sentences")
        name = package_name(tables.language, size, database)
        suffix = "" if options.format == "leipzig" else f"-{options.format}"
        final = out / "data" / tables.language if options.format == "huggingface" else out / f"{name}{suffix}"
        package = Package(tables, name, draft, final.resolve(), corpus.languages[tables.language].parsed)
        _WRITERS[options.format](package, database)
    final.parent.mkdir(exist_ok=True)
    shutil.rmtree(final, ignore_errors=True)
    draft.rename(final)
    archive = final.with_name(f"{final.name}.tar.gz")
    if options.tar or archive.exists():  # an older one might hold what has been forgotten since
        with replacing(archive) as stream, tarfile.open(archive.name, "w:gz", stream, compresslevel=6) as tar:
            tar.add(final, final.name)
    return final
