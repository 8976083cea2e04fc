"""`tldcrawl pack`: a crawl as one WACZ file."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from tldcrawl.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", type=Path, metavar="FOLDER", help="a crawl; with a recrawl, name the earlier ones too"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.wacz", help="it is replaced if it exists")
    parser.add_argument("--title", default="", help="what a replay tool shows; default: the file's name")


def run(options: argparse.Namespace) -> None:
    from tldcrawl.engine.sizes import format_size
    from tldcrawl.folder.wacz import pack
    from tldcrawl.progress import counted

    packed = pack(options.folders, options.out, options.title)
    print(
        f"Packed {counted(packed.pages, 'page')} and {counted(packed.captures, 'response')} in all, "
        f"from {counted(packed.warcs, 'WARC')}, as {options.out} ({format_size(options.out.stat().st_size)})."
    )
    if packed.left_out:
        print(f"Left out {counted(packed.left_out, 'record')} on the takedown list. `tldcrawl forget` removes them.")
    if packed.orphans:
        print(
            f"warning: {counted(packed.orphans, 'unchanged response')} cannot be replayed, since the originals are in "
            "an earlier crawl. Pack again, and name that crawl's folder too.",
            file=sys.stderr,
        )
    if packed.damage:
        raise UserError(
            f"{options.out} is sound, but lacks what is damaged in {counted(len(packed.damage), 'place')}, first in "
            f"{packed.damage[0]}. `tldcrawl verify` lists the damage. Restore those files from a copy, and pack again."
        )
