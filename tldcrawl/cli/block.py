"""`tldcrawl block`: no more requests to a domain."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("domains", nargs="+", metavar="DOMAIN", help="a domain, a host or a URL; subdomains go with it")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate.steering import block

    show(block(options.folder, options.domains).lines)
