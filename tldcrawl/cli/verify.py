"""`tldcrawl verify`: digests, torn files, indexes, the records of each fetched page, and the audit of links."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldcrawl.records import Capture

_COUNTED = {"warc": "WARC records", "text": "documents", "links": "links", "redirects": "redirects", "log": "log lines"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="the crawl, running or stopped")
    parser.add_argument(
        "--repair",
        action="store_true",
        help="cut torn files to their whole records, rebuild wrong indexes, and queue missing URLs",
    )


def _audit(folder: Path, may_repair: bool) -> bool:
    """Whether every link that may be followed is fetched, refused or in the frontier, or has now been queued."""
    from tldcrawl.crawl.config.attach import has_frontier
    from tldcrawl.crawl.operate.steering import audit
    from tldcrawl.errors import UserError
    from tldcrawl.frontier.connection import FrontierLostError

    if not has_frontier(folder):
        return True
    try:
        found = audit(folder, may_repair)
    except (UserError, OSError) as error:
        print(f"The links were not audited: {error}")
        return not isinstance(error, FrontierLostError)
    print("\n".join("".join(filter(str.isprintable, line)) for line in found.lines))
    return may_repair or not found.count


def _link_targets(capture: Capture) -> list[str]:
    from tldcrawl.text.page import PageOptions
    from tldcrawl.text.steps import extract

    return [link.target for link in extract(capture, PageOptions(documents=True)).links]


def run(options: argparse.Namespace) -> int:
    from tldcrawl.engine import open_executor
    from tldcrawl.folder.manifest import require_crawl_folder
    from tldcrawl.folder.repair import repair, repair_finished
    from tldcrawl.folder.verify import verify

    folder = options.folder
    require_crawl_folder(folder)
    if options.repair:
        if count := repair(folder):
            print(f"Finished {count:,} file(s) that a killed worker had left open.")
        for change in repair_finished(folder):
            print(change)
    with open_executor() as executor:
        found = verify(folder, executor.map, _link_targets)
    for fault in found.faults:
        print("".join(filter(str.isprintable, fault)))
    print("Checked " + ", ".join(f"{found.counts[part]:,} {name}" for part, name in _COUNTED.items()) + ".")
    if found.being_written:
        print(f"Files that a worker is still writing, checked as far as they go: {found.being_written:,}.")
    is_complete = _audit(folder, options.repair)
    if not found.faults and not is_complete:
        return 1
    if not found.faults:
        print(f"{folder} is whole.")
        return 0
    print(f"{folder} has faults.")
    if found.holds_forgotten:
        print("A `tldcrawl forget` did not finish. Run it again.")
    if found.can_be_repaired and not options.repair:
        print(f"To keep the whole records and rebuild the indexes: tldcrawl verify {shlex.quote(str(folder))} --repair")
    elif not found.holds_forgotten:
        print("Restore the files from a copy. `tldcrawl ingest` can make text and links anew from the sound records.")
    return 1
