"""`tldcrawl unblock`: a blocked domain's URLs are queued again."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("domains", nargs="+", metavar="DOMAIN", help="as it was given to block")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate.steering import unblock

    show(unblock(options.folder, options.domains).lines)
