"""Exports: a language's sentences are chosen, counted again if any were left out, and handed to a format's writer."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tldcrawl.corpus.count import count_leipzig_tables, count_other_tables
from tldcrawl.corpus.export import huggingface
from tldcrawl.corpus.export.clauses import notes_on_clauses
from tldcrawl.corpus.export.contents import DAMAGE, PACKAGE, content_of
from tldcrawl.corpus.export.filters import as_arguments, check_filters, name_suffix
from tldcrawl.corpus.export.held import write_keys
from tldcrawl.corpus.export.leipzig import write_leipzig
from tldcrawl.corpus.export.notes import WORK_FOLDER, Export, exports_of, note_export, takedowns_key
from tldcrawl.corpus.export.package import Method, Package, package_name
from tldcrawl.corpus.export.placing import put_in_place
from tldcrawl.corpus.export.selection import NOT_HELD, Criteria, Eligible, draw_sample, find_eligible
from tldcrawl.corpus.export.spreadsheets import write_csv_tables
from tldcrawl.corpus.export.streams import write_conllu, write_text, write_vertical
from tldcrawl.corpus.export.without import dataset_files, find_known_text
from tldcrawl.corpus.folder import Corpus, Tables, locked, open_corpus
from tldcrawl.corpus.gate import Use, Withheld
from tldcrawl.corpus.options import ExportOptions
from tldcrawl.engine.budget import Resources, open_job
from tldcrawl.engine.checkpoints import fingerprint
from tldcrawl.engine.database import Database, open_database
from tldcrawl.engine.stages import Job
from tldcrawl.errors import UserError

_STRATA_SHOWN = 10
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


def export_corpus(
    folder: Path, out: Path, options: ExportOptions, resources: Resources, instead_of: Path | None = None
) -> Iterator[str]:
    """Writes the export, and yields a line for the user about each thing written or left out.

    `instead_of` is the folder of an export that a takedown has removed.
    """
    _check(open_corpus(folder), out, options)
    if options.format == "huggingface" and not instead_of:
        huggingface.check_folder(out)
    datasets = dataset_files(options.filters.without)
    if options.format == "huggingface" and any(out.resolve() / "data" in file.parents for file in datasets):
        raise UserError(f"{out} would lose the text that --without finds in it. Name another folder with --out.")
    resources.share()
    out.mkdir(parents=True, exist_ok=True)
    with locked(folder, writing=False), locked(out, writing=True):
        corpus, work = open_corpus(folder), out.resolve() / WORK_FOLDER
        criteria = Criteria(
            corpus.gate(
                include_opt_outs=options.include_opt_outs,
                include_adult=options.filters.include_adult,
                include_spam=options.filters.include_spam,
            ),
            Use.TRAIN if options.format == "huggingface" else Use.PUBLISH,
            options.max_per_domain,
            options.filters,
            options.balance,
            only_well_formed=corpus.all_sentences and options.format == "leipzig",
        )
        if instead_of and (held := _held_file(folder, instead_of)).exists():
            # The takedown has renumbered the found topics.
            criteria = replace(criteria, held=held, balance="", filters=replace(options.filters, topics=()))
        work.mkdir(exist_ok=True)
        try:
            with open_job(work, resources) as job:
                if datasets:
                    languages = options.languages or tuple(corpus.languages)
                    known = find_known_text(job, corpus, languages, datasets, options.format == "huggingface")
                    criteria = replace(criteria, known=known)
                yield from _export_languages(job, corpus, criteria, out, options, instead_of)
        except _TooLittleError:
            shutil.rmtree(work, ignore_errors=True)
            raise
        shutil.rmtree(work)  # it stays after Ctrl-C or a failure, for the same command to go on


def export_again(corpus: Path, export: Export, resources: Resources) -> str:
    """Removes an export, and writes again what it held but for forgotten pages. Returns a line for the user."""
    held = _held_file(corpus, export.folder)
    if not export.is_due:
        held.unlink(missing_ok=True)
        with suppress(*DAMAGE), open_database(resources.share()[1], corpus) as database:  # or its options choose anew
            write_keys(export, held, database)
    note_export(corpus, replace(export, is_due=True))
    export.remove()
    shutil.rmtree(export.out / WORK_FOLDER, ignore_errors=True)
    try:
        line = list(export_corpus(corpus, export.out, export.options, resources, export.folder))[-1]
        said = f"Wrote {export.folder} again. {line}."
    except UserError as error:
        said = f"Removed {export.folder}, which cannot be written again: {error}"
        if export.options.format == "huggingface":
            huggingface.write_card(export.out)
    if any(one.is_due and one.folder == export.folder for one in exports_of(corpus)):  # its name has changed
        note_export(corpus, replace(export, is_due=False))
    held.unlink(missing_ok=True)
    return said


def _held_file(corpus: Path, export_folder: Path) -> Path:
    """It has the keys of a removed export until that is written again, for a takedown to go on after Ctrl-C."""
    return corpus / f".held-{fingerprint(export_folder)}.parquet"


def _check(corpus: Corpus, out: Path, options: ExportOptions) -> None:
    if not corpus.languages:
        raise UserError(f"{corpus.folder} has no sentences. Its report, {corpus.report.name}, says why.")
    for language in options.languages:
        corpus.tables(language)
    if out.resolve() == corpus.folder or (out.exists() and not out.is_dir()):
        raise UserError(f"{out} is a file, or the corpus itself. Name another folder with --out.")
    is_sample_or_tar = options.sizes or options.max_per_domain or options.balance or options.tar
    if options.format == "huggingface" and is_sample_or_tar:
        raise UserError(
            "a Hugging Face dataset holds whole documents. Leave out --size, --max-per-site, --balance and --tar."
        )
    check_filters(options, options.languages or tuple(corpus.languages))
    if options.filters.include_spam and not corpus.include_spam:
        raise UserError(f"the build of {corpus.folder} dropped its spam. Build it again with --include-spam.")
    names = {crawl.name for crawl in corpus.crawl_folders}
    for name in sorted(names - {crawl.name for crawl in corpus.crawl_folders if crawl.is_dir()}):
        print(
            f"warning: the crawl folder {name} has moved, so takedowns and opt-outs since the build are unknown here. "
            f"Copy its forgotten.json into {corpus.folder}.",
            file=sys.stderr,
        )


def _export_languages(
    job: Job, corpus: Corpus, criteria: Criteria, out: Path, options: ExportOptions, instead_of: Path | None
) -> Iterator[str]:
    languages = options.languages or tuple(corpus.languages)
    key = fingerprint(corpus.key, criteria, languages)
    found = job.stage(
        "choosing", key, {code: partial(find_eligible, criteria, corpus.tables(code)) for code in languages}
    )
    eligible = {code: Eligible(**row) for code, row in found.items()}
    sized = replace(options, sizes=()) if criteria.held else options
    wanted = [(code, size) for code, available in eligible.items() for size in _sizes(code, available, sized)]
    for code, available in eligible.items():
        if available.left_out:
            yield f"{code}: left out {available.left_out_text()}"
        is_all_withheld = not available.sentences and available.left_out.keys() <= set(Withheld)
        if is_all_withheld and options.format == "huggingface" and huggingface.remove_language(out, code):
            yield f"{code}: removed its earlier export, since all of it is withheld now"
    if options.format != "huggingface" and not corpus.all_sentences:
        yield from notes_on_clauses(job, corpus, eligible)
    if not wanted:
        remedy = _remedy(corpus, options, any(available.sentences for available in eligible.values()))
        raise _TooLittleError(f"there is too little to export in {', '.join(languages)}. {remedy}")
    for code, size in wanted:
        is_whole = size == corpus.languages[code].sentences and not (
            eligible[code].left_out or eligible[code].is_reflagged
        )
        if not is_whole:
            is_by_page = not (options.sizes or options.max_per_domain or criteria.only_well_formed or criteria.known)
            is_by_page &= NOT_HELD not in eligible[code].left_out
            drawn = None if is_by_page or options.format == "huggingface" else size
            strata = _sample(job, fingerprint(key, code, size), corpus, code, drawn, options, eligible[code])
            if options.balance:
                yield f"{code}: by {options.balance}: {_strata_text(strata)}"
        tables = corpus.tables(code) if is_whole else Tables(job.folder, code)
        without = criteria.known.names if criteria.known else ""
        draft, written = _write(job, corpus, tables, size, eligible[code], out, options, without, instead_of)
        alone = replace(options, languages=(code,), sizes=(size,) if options.sizes else ())
        export = Export(written.resolve(), out.resolve(), alone, takedowns_key(criteria.gate.takedowns))
        yield from (f"{code}: {line}" for line in put_in_place(draft, export, corpus.folder, bool(instead_of)))
        yield f"{code}: {size:,} sentences in {written}"
    if options.format == "huggingface":
        huggingface.write_card(out)


def _remedy(corpus: Corpus, options: ExportOptions, has_sentences: bool) -> str:
    if has_sentences:
        return "Leave out --size."
    if options.filters.since or options.filters.without:
        return "Nothing is new, or passes the other filters."
    if options.balance or any(as_arguments(options.filters)):
        return (
            f"No page passes the filters: {corpus.report} shows what there is. If it shows no genres at all, an "
            "earlier release read the pages: `tldcrawl ingest` their crawl into a new folder, and build from that."
        )
    return "All of its pages opted out (see --include-opt-outs), are adult (see --include-adult) or are forgotten."


def _strata_text(strata: Sequence[tuple[str, int]]) -> str:
    shown = ", ".join(f"{name.partition(':')[0]} ({count:,})" for name, count in strata[:_STRATA_SHOWN])
    return f"{shown} and {len(strata) - _STRATA_SHOWN:,} more" if len(strata) > _STRATA_SHOWN else shown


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


def _sample(
    job: Job, key: str, corpus: Corpus, language: str, size: int | None, options: ExportOptions, eligible: Eligible
) -> list[tuple[str, int]]:
    """Writes the sample's tables in the job's folder, and returns the sentences of each stratum."""
    sample = Tables(job.folder, language)
    plan = partial(
        draw_sample,
        corpus.tables(language),
        sample,
        size,
        balanced=bool(options.balance),
        keywords=not eligible.is_outdated,
    )
    strata: list[tuple[str, int]] = job.stage("sampling", key, {language: plan})[language]
    if options.format in ("leipzig", "csv"):
        sizes = count_leipzig_tables(job, key, [language])
        if options.format == "csv" and corpus.all_counts:
            parsed = [language] if corpus.languages[language].parsed else []
            count_other_tables(job, key, sizes, corpus.min_frequency, parsed)
    job.finish()  # an interrupted export of something else may have left tables
    return strata


def _write(
    job: Job,
    corpus: Corpus,
    tables: Tables,
    size: int,
    eligible: Eligible,
    out: Path,
    options: ExportOptions,
    without: str,
    instead_of: Path | None,
) -> tuple[Path, Path]:
    """Writes one package. Returns the folder that it is in, and the folder that it is meant for."""
    draft = job.folder / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    filters = options.filters
    method = Method(
        corpus.as_is,
        corpus.masked,
        [*as_arguments(filters), *([f"--without {without}"] if without else [])],
        filters.include_adult,
        filters.include_spam,
        eligible.left_out,
        corpus.version,
    )
    with open_database(job.database_bytes, job.folder) as database:
        tables.create_views(database, "documents", "found_topics", "sentences")
        name = package_name(tables.language, size, database, name_suffix(options, without))
        suffix = "" if options.format == "leipzig" else f"-{options.format}"
        final = out / "data" / tables.language if options.format == "huggingface" else out / f"{name}{suffix}"
        if instead_of and _is_the_users(instead_of):
            final = instead_of
        package = Package(tables, name, draft, final.resolve(), corpus.languages[tables.language].parsed, method)
        _WRITERS[options.format](package, database)
    if instead_of and content_of(final, options.format) not in ("", content_of(draft, options.format)):
        return draft, instead_of  # the name for its new size is another export's
    return draft, final


def _is_the_users(folder: Path) -> bool:
    """Whether the user has put files in a removed export's folder, or had named it."""
    return folder.exists() or not re.fullmatch(rf"{PACKAGE}(-(?:{'|'.join(_WRITERS)}))?", folder.name)
