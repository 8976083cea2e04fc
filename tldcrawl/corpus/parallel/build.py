"""Builds a parallel corpus: convert the inputs, gather pages, mine each pair of languages, and write the files.

All stages work in `.work/`, which stays after Ctrl-C for the same command to go on. It holds every page of the inputs,
whatever its publisher asks, so it is removed at the end: the finished folder has only what may be given out.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tldcrawl import __version__
from tldcrawl.corpus.align.encoder import check_encoder
from tldcrawl.corpus.convert import convert
from tldcrawl.corpus.convert.readers import find_model
from tldcrawl.corpus.folder import claim_folder, locked
from tldcrawl.corpus.gate import Gate
from tldcrawl.corpus.inputs import Inputs, find_inputs
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.corpus.parallel.folder import FORMAT_VERSION, MANIFEST_FILE, TABLE_FILE, WORK_FOLDER
from tldcrawl.corpus.parallel.mining import Miner, mine
from tldcrawl.corpus.parallel.options import ParallelOptions
from tldcrawl.corpus.parallel.outputs import write_outputs
from tldcrawl.corpus.parallel.pages import Partition, gather_pages
from tldcrawl.corpus.parallel.table import write_pairs
from tldcrawl.corpus.site_rules import SITE_RULES_FILE, write_site_rules
from tldcrawl.durable import replacing, write_json
from tldcrawl.engine.budget import Resources, open_job
from tldcrawl.engine.checkpoints import file_fingerprint, fingerprint
from tldcrawl.engine.stages import Job, remove_at_once
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import all_files
from tldcrawl.folder.takedowns import read_takedowns
from tldcrawl.ingest import IngestOptions, ingest
from tldcrawl.records import UNDETERMINED
from tldcrawl.text.page import PageOptions
from tldcrawl.warc.open_files import finished_path

_LINK_PARTS = ("links", "link-notes", "redirects")
_WARNINGS_SHOWN = 20


@dataclass(frozen=True)
class _Crawls(Inputs):
    """The inputs with their archives ingested. The rules of the crawls that own those archives still apply."""

    owners: tuple[Path, ...] = ()

    @property
    def crawl_folders(self) -> list[Path]:
        return sorted({*self.crawls, *self.owners})


def build_parallel(
    paths: Sequence[Path], folder: Path, options: ParallelOptions, resources: Resources
) -> dict[str, Any]:
    """Builds or resumes the parallel corpus in `folder`, and returns its manifest."""
    inputs = find_inputs(paths)
    for path in (path.resolve() for path in paths if folder.resolve().is_relative_to(path.resolve())):
        if any(archive.is_relative_to(path) for archive in inputs.archives):
            raise UserError(f"{folder} is inside {path}, so its files would become inputs. Name another with --out.")
    if options.encoder and not resources.workers and not resources.scheduler:
        resources = replace(resources, workers=1)  # each would load the encoder, which uses every core itself
    resources.share()  # refuses too little memory before a folder is made
    folder = claim_folder(folder, MANIFEST_FILE, FORMAT_VERSION, "parallel")
    with locked(folder, writing=True):
        (work := folder / WORK_FOLDER).mkdir(exist_ok=True)
        with open_job(work, resources) as job:
            key, counts = _run_stages(job, inputs, options)
        manifest = {
            "version": FORMAT_VERSION,
            "complete": False,
            "software": f"tldcrawl {__version__}",
            "key": key,
            "inputs": inputs.names,
            "crawl_folders": [{"path": one, "relative": os.path.relpath(one, folder)} for one in inputs.crawl_folders],
            "language": options.language,
            "options": asdict(options),
            "counts": counts,
        }
        write_json(folder / MANIFEST_FILE, manifest)
        for name in (TABLE_FILE, SITE_RULES_FILE):
            with (work / name).open("rb") as made, replacing(folder / name) as copy:
                shutil.copyfileobj(made, copy)
        manifest = write_outputs(folder, manifest)
        shutil.rmtree(work)
    return manifest


def _run_stages(job: Job, inputs: Inputs, options: ParallelOptions) -> tuple[str, dict[str, Any]]:
    """Leaves the table of pairs and the sites' rules in the job's folder. Returns their key, and the counts."""
    if options.encoder:
        job.executor.map(check_encoder, [options.encoder], "loading the encoder")
    model_name = options.language_model or inputs.language_model
    [model] = job.executor.map(find_model, [model_name], "loading the language model")
    takedowns = read_takedowns(job.folder.parent, *inputs.crawl_folders)
    crawls = _ingested(job, inputs, model_name)
    converted = convert(job, crawls, model, takedowns, BuildOptions(model=options.language_model, mask=options.mask))
    write_site_rules(job.folder, converted.site_rules)

    files = [one for crawl in crawls.crawls for part in _LINK_PARTS for one in all_files(crawl, part)]
    links = job.executor.map(_fingerprint, files, "reading links")
    gate = Gate(takedowns, include_opt_outs=options.include_opt_outs, include_adult=options.include_adult)
    key = fingerprint(converted.keys, links, list(map(list, converted.site_rules.all_files())), takedowns)
    key = fingerprint(key, options.language, options.partners, options.include_opt_outs, options.include_adult)
    pages = job.stage("pages", key, {"all": partial(gather_pages, converted.shards, crawls.crawls, gate, options)})[
        "all"
    ]

    partitions: dict[str, list[Partition]] = {}
    for number, languages in enumerate(pages["partitions"]):
        for code in languages.keys() - {options.language, UNDETERMINED} if options.language in languages else ():
            if code in options.partners or not options.partners:
                partitions.setdefault(code, []).append(Partition(job.folder, number))
    miners = {
        code: Miner((options.language, code), partitions[code], model, options.encoder) for code in sorted(partitions)
    }
    key = fingerprint(key, options.encoder)
    candidates = job.stage("pair_and_align", key, {code: partial(mine, miner) for code, miner in miners.items()})

    key = fingerprint(key, options.min_score)
    counts = job.stage("filter", key, {"all": partial(write_pairs, job.folder, list(miners), options.min_score)})["all"]
    counts["candidates"] = dict(sum(map(Counter, candidates.values()), Counter[str]()))
    return key, counts | {"documents": pages["read"], "pages_left_out": pages["left_out"]}


def _ingested(job: Job, inputs: Inputs, model: str | None) -> Inputs:
    """Archives become a crawl folder, since a build reads neither their links nor their PDFs."""
    folder = job.folder / f"archives-{fingerprint(inputs.archives)}"
    for other in set(job.folder.glob("archives-*")) - {folder}:
        remove_at_once(other)
    if not inputs.archives:
        return inputs
    summary = ingest(inputs.archives, folder, IngestOptions(PageOptions(documents=True), model), job.executor)
    for warning in summary.warnings[:_WARNINGS_SHOWN]:
        print(f"warning: {warning}. The whole records are read.", file=sys.stderr)
    if not summary.rows["text"] and not inputs.crawls:
        raise UserError(f"there is no page in {', '.join(inputs.names[:5])}. Name an archive with HTML, PDFs or text.")
    return _Crawls((*inputs.crawls, folder), owners=tuple(inputs.crawl_folders))


def _fingerprint(path: Path) -> str:
    try:
        return file_fingerprint(path)
    except FileNotFoundError:  # a running crawl has just finished the file
        return file_fingerprint(finished_path(path))
