"""`tldcrawl resume`: the end of a pause."""

from __future__ import annotations

import argparse

from tldcrawl.cli.steering import add_folder, show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)


def run(options: argparse.Namespace) -> None:
    from tldcrawl.crawl.operate.steering import resume

    show(resume(options.folder).lines)
