"""`tldcrawl seed`: more URLs for a crawl to start from."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, add_optional_words, show
from tldcrawl.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    meaning = "a URL or a domain, a list of them (- for standard input), or the folder of an earlier crawl"
    add_optional_words(parser, "sources", "SOURCE", meaning)
    parser.add_argument("--hosts", default="", metavar="FILE", help="hosts outside the TLD that may be crawled too")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate.steering import seed

    if not (options.sources or options.hosts):
        raise UserError("say what to add, as in: tldcrawl seed crawls/fo seeds.txt")
    show(seed(options.folder, options.sources, options.hosts).lines)
