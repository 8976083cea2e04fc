"""Writes every file of a parallel corpus from its table of pairs, after a build and again after a takedown."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from jinja2 import Environment, StrictUndefined

from tldcrawl.corpus.cards import update_card
from tldcrawl.corpus.folder import remove_indexes
from tldcrawl.corpus.gate import Gate, Use
from tldcrawl.corpus.parallel.dictionary import MAX_PAIRS, dictionary_lines
from tldcrawl.corpus.parallel.folder import MANIFEST_FILE, SIDES, TABLE_FILE, refusal
from tldcrawl.corpus.parallel.formats import language_tag, write_lines, write_subset, write_tmx, write_tsv
from tldcrawl.corpus.parallel.report import write_parallel_report
from tldcrawl.durable import remove_abandoned, write_json
from tldcrawl.engine.parquet import read_rows
from tldcrawl.progress import tracked
from tldcrawl.text.codes import language_name

DATASET_FOLDER = "dataset"

_PAIR_FOLDER = "[a-z][a-z][a-z]-[a-z][a-z][a-z]"


@dataclass(frozen=True)
class _Partner:
    """One target language's rows of the table, which stand together."""

    table: Path
    languages: tuple[str, str]
    span: range
    gate: Gate

    @property
    def name(self) -> str:
        return "-".join(self.languages)

    def rows(self, use: Use = Use.PUBLISH) -> Iterator[dict[str, Any]]:
        with pq.ParquetFile(self.table) as file:
            start = 0
            for batch in file.iter_batches(4096, use_threads=False):
                rows = batch[max(self.span.start - start, 0) : max(self.span.stop - start, 0)].to_pylist()
                yield from (row for row in rows if use == Use.PUBLISH or not refusal(self.gate, row, use))
                if (start := start + len(batch)) >= self.span.stop:
                    return


def write_outputs(folder: Path, manifest: dict[str, Any]) -> dict[str, Any]:
    """Writes the manifest last, as complete, and returns it."""
    table, language, options = folder / TABLE_FILE, manifest["language"], manifest["options"]
    gate = Gate(include_opt_outs=options["include_opt_outs"], include_adult=options["include_adult"])
    sizes, partners = Counter(row["target_language"] for row in read_rows(table, ["target_language"])), list[_Partner]()
    for code, size in sizes.items():
        start = partners[-1].span.stop if partners else 0
        partners.append(_Partner(table, (language, code), range(start, start + size), gate))
    _remove_old(folder)
    write_tsv(folder / "pairs.tsv", tracked(read_rows(table), "writing pairs.tsv", sizes.total()))
    write_tmx(folder / "pairs.tmx", tracked(read_rows(table), "writing pairs.tmx", sizes.total()), language)
    subsets: list[dict[str, Any]] = []
    for partner in tracked(sorted(partners, key=lambda one: -len(one.span)), "writing languages", len(partners)):
        if pairs := _write_partner(folder, partner, is_alone=len(partners) == 1):
            subsets.append({"name": partner.name, "partner": language_name(partner.languages[1]), "pairs": pairs})
    _write_card(folder / DATASET_FOLDER / "README.md", manifest, subsets)
    for_training = sum(subset["pairs"] for subset in subsets)
    manifest = manifest | {"complete": True, "partners": dict(sizes.most_common()), "for_training": for_training}
    write_parallel_report(folder, manifest)
    write_json(folder / MANIFEST_FILE, manifest)
    return manifest


def _remove_old(folder: Path) -> None:
    """Only the names that are written here, so that a user's own files stay."""
    remove_indexes(folder)
    remove_abandoned(folder, recursive=True)
    shutil.rmtree(folder / DATASET_FOLDER / "data", ignore_errors=True)
    for old in filter(Path.is_dir, folder.glob(_PAIR_FOLDER)):
        for name in ("dictionary.tsv", *(f"pairs.{suffix}" for suffix in ("tsv", "tmx", *old.name.split("-")))):
            (old / name).unlink(missing_ok=True)
        if not any(old.iterdir()):
            old.rmdir()


def _write_partner(folder: Path, partner: _Partner, is_alone: bool) -> int:
    """Returns the number of pairs in the files that are made for training."""
    own, step = folder / partner.name, len(partner.span) // MAX_PAIRS + 1
    if not is_alone:
        write_tsv(own / "pairs.tsv", partner.rows())
        write_tmx(own / "pairs.tmx", partner.rows(), partner.languages[0])
    sample = ((row["source"], row["target"]) for row in islice(partner.rows(Use.TRAIN), 0, None, step))
    write_lines(own / "dictionary.tsv", dictionary_lines(sample))
    for side, code in zip(SIDES, partner.languages, strict=True):
        write_lines(own / f"pairs.{code}", (row[side] for row in partner.rows(Use.TRAIN)))
    subset = folder / DATASET_FOLDER / "data" / f"{partner.name}.parquet"
    write_subset(subset, partner.rows(Use.TRAIN), partner.languages)
    if not (pairs := int(pq.read_metadata(subset).num_rows)):
        subset.unlink()
    return pairs


def _write_card(path: Path, manifest: dict[str, Any], subsets: list[dict[str, Any]]) -> None:
    if not subsets:
        update_card(path, "")
        return
    codes = [manifest["language"], *(subset["name"].partition("-")[2] for subset in subsets)]
    environment = Environment(undefined=StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("card.md").read_text(encoding="utf-8"))
    facts = {"name": language_name(codes[0]), "tags": map(language_tag, codes), "subsets": subsets}
    update_card(path, template.render(manifest | facts))
