"""`tldcrawl corpus new-words`: list the words of a period that are new, or far commoner than before."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tldcrawl.errors import UserError
from tldcrawl.search.options import LEAST_SITES
from tldcrawl.text.codes import language_code

if TYPE_CHECKING:
    from tldcrawl.search.newwords import NewWord

_CONTEXT_CHARACTERS = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS", help="a folder that `corpus build` wrote")
    add("--language", metavar="LANG", help="such as fao, fo or Faroese; default: the corpus's largest")
    add("--since", default="", metavar="DATE", help="such as 2026-01-31, 2026-01 or 2026; default: the latest week")
    add("--until", default="", metavar="DATE", help="the period's last day, month or year; default: the latest")
    add("--rising", action="store_true", help="list the words that are far commoner than before, not the new ones")
    add("--min-sites", type=int, default=LEAST_SITES, metavar="N", help="that use a word; default: %(default)s")
    add("--lemmas", action="store_true", help="list lemmas, if the corpus was built with --udpipe")
    add("--format", type=str.lower, choices=("text", "csv", "json"), default="text", help="default: %(default)s")
    add("--include-opt-outs", action="store_true", help="also use pages whose publishers opted out")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.corpus.days import period_of
    from tldcrawl.corpus.folder import open_corpus
    from tldcrawl.search.building import build_indexes
    from tldcrawl.search.layout import Attribute, index_folder
    from tldcrawl.search.newwords import Trend, Trends
    from tldcrawl.search.periods import Period
    from tldcrawl.search.reading import Index
    from tldcrawl.search.subcorpus import Filter, Subcorpus

    period_of(options.since, options.until)  # a mistyped date is refused before the wait for an index
    if options.min_sites < 1:
        raise UserError(f"--min-sites {options.min_sites} is too few. Give 1 or more.")
    if not (corpus := open_corpus(options.corpus)).languages:
        raise UserError(f"{options.corpus} has no text. {corpus.report} says why.")
    language = corpus.tables(language_code(options.language or next(iter(corpus.languages)))).language
    if not (folder := index_folder(corpus) / language).is_dir():
        build_indexes(corpus, [language])
    whole = Subcorpus.passing(Index(folder, language), corpus.gate(include_opt_outs=options.include_opt_outs))
    period = Period.of(whole, Filter(since=options.since, until=options.until))
    trend = Trend.RISING if options.rising else Trend.NEW
    found = Trends(period, trend, Attribute.LEMMA if options.lemmas else Attribute.LC, options.min_sites)
    print(
        f"{trend.capitalize()} words in {language}: {len(found):,}, in {period.text.tokens:,} tokens {period.wanted}, "
        f"against {period.earlier.tokens:,} before. {found.caution}".strip(),
        file=sys.stderr,
    )
    _print(found.words(slice(None)), options.format)


def _print(words: list[NewWord], form: str) -> None:
    import orjson

    from tldcrawl.reports.tables import Table, csv_lines
    from tldcrawl.search.newwords import as_table

    columns, rows = as_table(words)
    if form == "csv":
        sys.stdout.writelines(csv_lines(columns, rows))
    elif form == "json":
        records = [dict(zip(columns, row, strict=True)) for row in rows]
        print(orjson.dumps(records, option=orjson.OPT_INDENT_2).decode())
    elif words:
        columns = ["word", "frequency", "sites", "before", "first seen", "site", "sentence"]
        print(Table(columns, list(map(_short_row, words))).as_text())


def _short_row(word: NewWord) -> list[object]:
    line, most = word.first, _CONTEXT_CHARACTERS
    left, right = "…" * (len(line.left) > most) + line.left[-most:], line.right[:most] + "…" * (len(line.right) > most)
    counts = word.frequency, word.sites, word.earlier_frequency
    return [word.word, *counts, line.source.first_seen, line.source.site, left + line.keyword + right]
