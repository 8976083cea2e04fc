"""`tldcrawl slow`: a longer delay for one domain."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("domain", metavar="DOMAIN", help="a domain, or any host or URL under it")
    parser.add_argument("delay", metavar="DELAY", help="seconds between requests, or 5m, or 1h; 0 or off lifts it")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate.steering import parse_delay, slow

    show(slow(options.folder, options.domain, parse_delay(options.delay)).lines)
