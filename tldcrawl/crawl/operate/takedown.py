"""A takedown in a crawl: its pages leave the folder, and the frontier's counts."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path

from tldcrawl.crawl import archived_counts
from tldcrawl.crawl.config.attach import attach, has_frontier
from tldcrawl.errors import UserError
from tldcrawl.folder.forget import Holdings, forget
from tldcrawl.folder.layout import common_crawl_warcs
from tldcrawl.folder.takedowns import Takedowns
from tldcrawl.frontier.control import Control


def forget_in_crawl(folder: Path, takedowns: Takedowns) -> Holdings:
    """Returns what was removed. A frontier that cannot be reached does not hold the takedown up."""
    counts = Counter[str]()
    try:
        return forget(folder, takedowns, counts.update)
    finally:  # also after Ctrl-C, since the next run will not find these pages
        if has_frontier(folder):
            _uncount(folder, counts)


def _uncount(folder: Path, counts: Counter[str]) -> None:
    try:
        with attach(folder) as (_, connection):
            control = Control(connection)
            control.count_forgotten(counts)
            if common_crawl_warcs(folder) and control.snapshot().counts.get(archived_counts.PAGES):
                archived_counts.recount_archived(folder, control)
    except (UserError, OSError) as error:
        print(f"warning: `tldcrawl status` will go on counting these pages: {error}", file=sys.stderr)
