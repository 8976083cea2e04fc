"""Cross-validates the block scorer by site, then trains it on all the pages."""

from __future__ import annotations

import argparse
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from tldcrawl.errors import UserError
from tldcrawl.text.cleaning import distinct
from tldcrawl.text.maintext import lines_of, matching, scored
from tldcrawl.text.maintext.forest import Forest
from training.scorer.fitting import Rows, fit, forest_json, training_rows
from training.scorer.gold import GoldPage, benchmark_scores, read_gold


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m training.scorer", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds gold.json and pages/")
    parser.add_argument("--out", type=Path, help="where to write the model; without it, only cross-validate")
    parser.add_argument("--folds", type=int, default=5, help="0 skips cross-validation (default: 5)")
    options = parser.parse_args(arguments)
    pages = read_gold(options.folder)
    rows = [training_rows(page, seed) for seed, page in enumerate(pages)]
    print(f"{len(pages)} pages from {len({page.domain for page in pages})} sites", flush=True)
    if options.folds > 1:
        cross_validate(pages, rows, options.folds)
    if options.out:
        options.out.write_text(forest_json(fit([each for of_page in rows for each in of_page])), encoding="utf-8")
        print(f"wrote {options.out}, {options.out.stat().st_size:,} bytes")


def cross_validate(pages: Sequence[GoldPage], rows: Sequence[list[Rows]], count: int) -> None:
    folds = [zlib.crc32(page.domain.encode()) % count for page in pages]
    forests = []
    for held_out in range(count):
        others = [each for fold, of_page in zip(folds, rows, strict=True) if fold != held_out for each in of_page]
        forests.append(Forest.from_json(forest_json(fit(others))))
    choices = [scored(page.tree, forests[fold]) for page, fold in zip(pages, folds, strict=True)]
    ours = [_text(page, chosen) for page, (chosen, _) in zip(pages, choices, strict=True)]
    theirs = [_text(page, matching(page.tree, page.reference)) for page in pages]
    sure = [is_sure for _, is_sure in choices]
    mixed = [own if is_sure or not other else other for own, other, is_sure in zip(ours, theirs, sure, strict=True)]
    print(f"{'':44}article F1  snippet F1")
    for name, texts in {
        "trafilatura's own output": [page.reference for page in pages],
        "EXTRACTOR=trafilatura": theirs,
        "scorer alone": ours,
        f"EXTRACTOR=scorer ({sure.count(False) / len(sure):.1%} to trafilatura)": mixed,
    }.items():
        articles, snippets = benchmark_scores(pages, texts)
        print(f"{name:44}{articles:10.3f}{snippets:12.3f}", flush=True)


def _text(page: GoldPage, chosen: list[int]) -> str:
    return "\n".join(distinct(lines_of(page.tree, chosen)))


if __name__ == "__main__":
    try:
        main()
    except (UserError, OSError) as error:
        sys.exit(str(error))
