"""`tldcrawl rebuild`: a new frontier for a crawl whose Redis was emptied, or whose `frontier/` is gone."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders",
        type=Path,
        nargs="+",
        metavar="FOLDER",
        help="the crawl; if its workers had folders of their own, all",
    )
    parser.epilog = "For a crawl on a shared Redis, set REDIS_URL if the server has a password or is a new one."


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate.rebuild import rebuild

    print("\n".join(rebuild(options.folders).lines))
