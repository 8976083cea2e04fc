"""`tldcrawl corpus drops`: list what a build dropped."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tldcrawl.text.codes import language_code


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path, metavar="CORPUS", help="a folder that `corpus build` wrote")
    add("--language", default="", metavar="LANG[,LANG]", help="of the documents; default: all")
    add("--reason", default="", help="as the report gives it, or a part of it, such as 'too long'")
    add("--include-opt-outs", action="store_true", help="also show the text of pages whose publishers opted out")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.corpus.drops import list_drops
    from tldcrawl.corpus.folder import locked, open_corpus
    from tldcrawl.reports.tables import spreadsheet_cell

    languages = tuple(language_code(name) for name in options.language.split(",") if name.strip())
    corpus, listed = open_corpus(options.corpus), 0
    with locked(corpus.folder, writing=False):
        for listed, row in enumerate(list_drops(corpus, languages, options.reason, options.include_opt_outs), 1):
            if listed == 1:
                print("language\tdropped\treason\turl\ttext")
            print(*map(spreadsheet_cell, row), sep="\t")
    if not listed:
        print(f"No drop matches. {corpus.report} has the languages and reasons.", file=sys.stderr)
