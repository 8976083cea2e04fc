"""`tldcrawl retry`: another chance for what is set aside."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, add_optional_words, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    add_optional_words(parser, "domains", "DOMAIN", "only these domains (default: all)")
    parser.add_argument(
        "--reason",
        action="append",
        choices=("failed", "parked", "barren", "dropped"),
        help="why they were set aside; may be repeated (default: failed and parked)",
    )
    parser.add_argument("--list", action="store_true", help="change nothing, and print URL, reason and last error")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate.steering import FAILURES, list_aside, retry
    from tldcrawl.frontier.control import Aside

    reasons = list(dict.fromkeys(map(Aside, options.reason or FAILURES)))
    if options.list:
        found = list_aside(options.folder, options.domains, reasons)
        show(f"{aside.url}\t{aside.reason}\t{aside.error}" for aside in found)
    else:
        show(retry(options.folder, options.domains, reasons).lines)
