"""`tldcrawl scope`: show or change a crawl's URL patterns and page budgets."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, show
from tldcrawl.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    for flag, meaning in {
        "--include": "fetch only pages that match such a pattern: a part of a URL, with * for anything, or re:REGEX",
        "--exclude": "fetch no URL that matches",
        "--remove": "take a pattern away",
    }.items():
        parser.add_argument(flag, action="extend", nargs="+", default=[], metavar="PATTERN", help=meaning)
    parser.add_argument("--budget", type=int, metavar="PAGES", help="the most pages for each domain; 0 lifts it")
    parser.add_argument("--domain", action="extend", nargs="+", default=[], help="give --budget to these domains only")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate import scoping

    if options.domain and options.budget is None:
        raise UserError("--domain goes with --budget. For a pattern, put the domain in it: --exclude 'kvf.fo/tag/'")
    if options.budget is not None:
        scoping.budgeted_domains(options.budget, options.domain)  # so that a command with a mistake changes nothing
    if options.include or options.exclude or options.remove:
        show(scoping.change_patterns(options.folder, options.include, options.exclude, options.remove).lines)
    if options.budget is not None:
        show(scoping.change_budget(options.folder, options.budget, options.domain).lines)
    show(scoping.describe(options.folder))
