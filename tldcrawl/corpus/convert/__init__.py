"""Stage 1, convert: read crawl folders and archives, route paragraphs, mask personal data, drop takedowns.

Masks and takedowns come first so that no file of the corpus holds that text. Each part of the input goes to a folder
named by a hash of its content, so when a crawl has grown, only its new files are converted.
"""

from __future__ import annotations

import shutil
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from tldcrawl import urls
from tldcrawl.batches import batches
from tldcrawl.corpus.convert.masking import mask, mask_placeholders
from tldcrawl.corpus.convert.readers import ArchiveSlice, CrawlFile, InputPart, LanguageModel
from tldcrawl.corpus.document import CorpusDocument
from tldcrawl.corpus.inputs import Inputs, is_of_another_release
from tldcrawl.corpus.options import BuildOptions
from tldcrawl.corpus.site_rules import NewestRules, log_mark, logged_site_files, site_name, text_mark
from tldcrawl.corpus.tables import CONVERTED
from tldcrawl.engine.checkpoints import Checkpoint, cached_folder, fingerprint
from tldcrawl.engine.parquet import part_name, read_rows, read_table, write_rows
from tldcrawl.engine.stages import Job
from tldcrawl.errors import UserError
from tldcrawl.folder.layout import all_files
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.ingest import survey
from tldcrawl.ingest.optouts import SiteOptOuts, followed, ingested_site_files

CONVERTED_FOLDER = "converted"
SHARD_CHARACTERS = 12_000_000

_FORMAT = 4  # raise it when the same input should give another corpus: every later key depends on it
_ROW_CHARACTERS = 1000  # what a document costs beside its text, mostly in MinHash bands
_WARNINGS_SHOWN = 20


@dataclass(frozen=True)
class Shard:
    """A run of converted documents: one task's share in stages 2 and 3."""

    number: int
    files: tuple[tuple[Path, int], ...]  # each with its number of documents
    ids: range  # of its documents
    paragraphs: int
    opt_outs: SiteOptOuts  # from the robots.txt and tdmrep.json files in archives
    site_rules: NewestRules  # of its sites

    def ids_by_file(self) -> Iterator[tuple[Path, range]]:
        first = self.ids.start
        for file, documents in self.files:
            yield file, range(first, first := first + documents)

    def documents(self, ids: Sequence[int] | None = None) -> Iterator[CorpusDocument]:
        """All of them, or those with these ids, which must be in order."""
        ids = self.ids if ids is None else ids
        for file, held in self.ids_by_file():
            if wanted := ids[bisect_left(ids, held.start) : bisect_left(ids, held.stop)]:
                table = read_table(file).take([number - held.start for number in wanted])
                rows = (row for batch in table.to_batches(256) for row in batch.to_pylist())
                for number, row in zip(wanted, rows, strict=True):
                    yield CorpusDocument(id=number, **row | {"flags": self._flags(row)})

    def flags(self) -> Iterator[list[str]]:
        """Those of each document, without reading its text."""
        return (self._flags(row) for file, _ in self.files for row in read_rows(file, ["url", "date", "flags"]))

    def _flags(self, row: dict[str, Any]) -> list[str]:
        """With what its site says now."""
        archived = self.opt_outs.for_page(row["url"], row["flags"]) if self.opt_outs.found else ()
        flags = self.site_rules.flags(row["url"], [*row["flags"], *archived], row["date"])
        return list(row["flags"]) if flags == set(row["flags"]) else sorted(map(str, flags))


@dataclass(frozen=True)
class Converted:
    """The result of stage 1."""

    folder: Path
    keys: list[str]  # the names of the folders that are in use
    shards: list[Shard]
    counts: list[dict[str, dict[str, int]]]
    site_rules: NewestRules

    def remove_others(self) -> None:
        """Removes the output of inputs that have changed or gone, and of killed tasks."""
        for name in {path.name for path in self.folder.iterdir()}.difference(self.keys):
            shutil.rmtree(self.folder / name, ignore_errors=True)


def convert(job: Job, inputs: Inputs, model: LanguageModel, takedowns: Takedowns, options: BuildOptions) -> Converted:
    surveys = dict(zip(inputs.archives, job.executor.map(survey, inputs.archives, "surveying archives"), strict=True))
    _show([f"{path}: {warning}. The whole records are read" for path in surveys for warning in surveys[path].warnings])
    parts: list[InputPart] = [
        CrawlFile(inputs.name_of(crawl), path, part == "log", model, is_stale)
        for crawl, is_stale in ((one, bool(options.model) or is_of_another_release(one)) for one in inputs.crawls)
        for part in ("text", "log")
        for path in all_files(crawl, part)
    ]
    opt_outs = [one for found in surveys.values() for one in found.opt_outs]
    parts += [
        ArchiveSlice(inputs.name_of(one.path), one, found.digest, model)
        for found in surveys.values()
        for one in found.slices
    ]
    texts = [text_mark(path) for crawl in inputs.crawls for path in all_files(crawl, "text")]  # before they are read
    folder = job.folder / CONVERTED_FOLDER
    folder.mkdir(exist_ok=True)
    summaries = job.executor.map(partial(_convert, folder, takedowns, options.mask), parts, "converting")
    if not any(summary["parts"] for summary in summaries):
        skipped = sum(
            (Counter(row["counts"][kind]) for row in summaries for kind in ("records", "documents")), Counter()
        )
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in skipped.most_common(5))
        raise UserError(
            f"there is no page in {', '.join(inputs.names[:5])}{f' (skipped {reasons})' if reasons else ''}. "
            "Name a crawl that has fetched some, or an archive with HTML responses or text."
        )
    keys, counts = [summary["key"] for summary in summaries], [summary["counts"] for summary in summaries]
    logs = [(crawl, path) for crawl in inputs.crawl_folders for path in all_files(crawl, "log")]
    logged = job.executor.map(partial(_read_site_files, folder), logs, "reading sites' rules")
    files = followed([*opt_outs, *(row for summary in logged for row in summary["site_files"])])
    files += [file for crawl in inputs.crawl_folders for file in ingested_site_files(crawl)]
    rules = NewestRules().with_files(files, [*texts, *(summary["log"] for summary in logged)])
    shards = list(_shards(folder, summaries, SiteOptOuts.of(opt_outs), rules))
    return Converted(folder, [*keys, *(summary["key"] for summary in logged)], shards, counts, rules)


def _read_site_files(root: Path, task: tuple[Path, Path]) -> Checkpoint:
    crawl, log = task
    key = fingerprint("site files", mark := log_mark(log), (crawl / "warc").is_dir(), _FORMAT)
    return cached_folder(
        root / key, lambda _: {"key": key, "log": mark, "site_files": list(map(list, logged_site_files(crawl, log)))}
    )


def _show(warnings: list[str]) -> None:
    for warning in warnings[:_WARNINGS_SHOWN]:
        print(f"warning: {warning}.", file=sys.stderr)
    if (more := len(warnings) - _WARNINGS_SHOWN) > 0:
        print(f"warning: {more:,} more damaged places.", file=sys.stderr)


def _shards(
    folder: Path, summaries: Iterable[Checkpoint], opt_outs: SiteOptOuts, rules: NewestRules
) -> Iterator[Shard]:
    parts = (part | {"path": folder / row["key"] / part["name"]} for row in summaries for part in row["parts"])
    first = 1
    for number, group in enumerate(batches(parts, lambda part: part["characters"], SHARD_CHARACTERS)):
        documents, paragraphs = (sum(part[what] for part in group) for what in ("documents", "paragraphs"))
        files = tuple((part["path"], part["documents"]) for part in group)
        its_rules = rules.only(s for part in group for s in part["sites"])
        yield Shard(number, files, range(first, first + documents), paragraphs, opt_outs, its_rules)
        first += documents


def _convert(root: Path, takedowns: Takedowns, masks: bool, part: InputPart) -> Checkpoint:
    folder = root / fingerprint(part.key(), masks, _FORMAT, CONVERTED.names)

    def is_current(summary: Checkpoint) -> bool:
        """Whether the stored documents lack exactly the pages that are taken down now."""
        stored = (row for name in summary["files"] for row in read_rows(folder / name, ["url", "page_id"]))
        is_stale = takedowns and any(takedowns.covers_capture(row["url"], row["page_id"]) for row in stored)
        return not is_stale and summary["forgotten"] in ("", fingerprint(takedowns))

    return cached_folder(folder, partial(_write, part, takedowns, masks), is_current)


def _write(part: InputPart, takedowns: Takedowns, masks: bool, folder: Path) -> Checkpoint:
    read, skipped, dropped, written = Counter[str](), Counter[str](), Counter[str](), []

    def documents() -> Iterator[CorpusDocument]:
        for document in part.documents(read, skipped):
            masked = _masked(document, masks, read)
            if takedowns.covers_capture(document.url, document.page_id):
                dropped["forgotten"] += 1
            else:
                yield masked

    for number, batch in enumerate(batches(documents(), _characters, SHARD_CHARACTERS)):
        write_rows(folder / part_name(number), CONVERTED, list(map(vars, batch)))
        sizes = {"characters": sum(map(_characters, batch)), "paragraphs": sum(len(one.paragraphs) for one in batch)}
        sites = sorted({site_name(one.url) for one in batch if one.is_page})
        written.append({"name": part_name(number), "documents": len(batch), "sites": sites, **sizes})
    counts, forgotten = (
        {"read": read, "records": skipped, "documents": dropped},
        fingerprint(takedowns) if dropped else "",
    )
    return {"key": folder.name, "forgotten": forgotten, "parts": written, "counts": counts}


def _masked(document: CorpusDocument, masks: bool, read: Counter[str]) -> CorpusDocument:
    """With personal data masked in its title and paragraphs. Adds the masks in the paragraphs to `read`."""
    masker = partial(mask, tld=urls.tld(document.url), language=document.language) if masks else mask_placeholders
    (title, _), *paragraphs = map(masker, [document.title or "", *document.paragraphs])
    read["masks"] += sum(masks for _, masks in paragraphs)
    return replace(document, title=title, paragraphs=[text for text, _ in paragraphs])


def _characters(document: CorpusDocument) -> int:
    return _ROW_CHARACTERS + sum(map(len, document.paragraphs))
