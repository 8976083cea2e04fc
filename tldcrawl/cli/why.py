"""`tldcrawl why`: what became of a URL."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("url", metavar="URL", help="a redirect is followed to its end")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line, for each URL on the way")


def run(options: argparse.Namespace) -> None:
    import orjson

    from tldcrawl.crawl.operate.why import fates

    for found in fates(options.folder, options.url):
        if options.json:
            print(orjson.dumps(found).decode())
        else:
            show([found.url, *(f"  {line}" for line in (found.summary, *found.details))])
